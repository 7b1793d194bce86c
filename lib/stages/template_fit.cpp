#include "stages/template_fit.h"

#include <numeric>

#include "base/parallel.h"
#include "base/quantile.h"
#include "dsp/clusters.h"
#include "dsp/excerpts.h"
#include "stages/collector.h"
#include "stages/noise.h"

namespace dspk {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Components, reach, filters, shapes, advances)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Template, home, sign, rate_hz, features)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Penalties, of_template, of_generic)

namespace {

constexpr float kClearScore = 7;
constexpr size_t kEnoughSnippets = 40;
constexpr int64_t kSpikeSnippets = 6000;
constexpr int64_t kBackgroundSnippets = 1000;
constexpr int64_t kBackgroundPoints = 4000;
constexpr double kMostRateHz = 64'000;  // Above it, a patch is shorter than a spike.

/// The peaks of at least `least` that lie `margin` inside `range`.
std::vector<Point> points_of(std::span<const Spike> peaks, Range range, int margin, float least,
                             const std::vector<int>& channel_of) {
  std::vector<Point> points;
  for (const Spike& peak : peaks) {
    if (std::abs(peak.score) >= least && range.widened(-margin).contains(peak.sample))
      points.push_back(
          {static_cast<int32_t>(peak.sample - range.begin), channel_of[peak.column], peak.score});
  }
  return points;
}

struct FirstLook {
  std::optional<Components> components;  ///< None where there are too few clear spikes.
  double peak_rate_hz = 0;
};

FirstLook fit_components(Device& device, Fit& fit, const Stream& stream, const Neighbours& near,
                         const SpatialFit& spatial) {
  constexpr size_t kChannelsEach = 4;
  const int reach = template_reach(stream);
  const std::vector<int> channel_of = stream.channel_of_column();
  Collector collector(device, reciprocals(spatial.noise), fit.samples());
  FirstLook look;
  Snippets spikes;
  Snippets background;
  fit.visit_peaks(1, [&](const Block& block, Range range, std::span<const Spike> peaks) {
    std::vector<Cutter::Start> starts;
    std::vector<float> scores;
    look.peak_rate_hz += static_cast<double>(points_of(peaks, range, 0, kLearningScore, channel_of).size()) *
                         stream.rate_hz / static_cast<double>(fit.samples());
    const std::vector<Point> clear = points_of(peaks, range, reach, kClearScore, channel_of);
    for (const Point& peak : collector.thinned(clear, range, kSpikeSnippets / kChannelsEach)) {
      for (size_t k = 0; k < std::min(kChannelsEach, near[peak.channel].size()); ++k) {
        starts.push_back({peak.row - reach, near[peak.channel][k]});
        scores.push_back(peak.value);
      }
    }
    collector.add(device, block, range, starts, 2 * reach + 1, spikes);
    for (size_t i = 0; i < scores.size(); ++i) {
      for (float& value : spikes[spikes.size() - scores.size() + i]) value /= scores[i];
    }
    collector.add_background(device, block, range, kBackgroundSnippets, 8 * kPatchRows, background);
  });
  if (spikes.size() < kEnoughSnippets) return look;
  const auto has_spike = [](const std::vector<float>& snippet) {
    return std::any_of(snippet.begin(), snippet.end(), [](float x) { return std::abs(x) > kLearningScore; });
  };
  if (!std::all_of(background.begin(), background.end(), has_spike)) std::erase_if(background, has_spike);
  look.components = learn_components(spikes, background, std::clamp(stream.samples_in(0.8), 12, kPatchRows));
  return look;
}

/// The features of an even share of the spikes of one channel and sign.
struct Pile {
  std::vector<float> features;
  int64_t seen = 0;
  int64_t step = 1;

  void add(std::span<const float> spike) {
    constexpr size_t kMostSpikes = 800;
    if (seen++ % step != 0) return;
    features.insert(features.end(), spike.begin(), spike.end());
    if (features.size() < kMostSpikes * spike.size()) return;
    for (size_t i = 1; i < kMostSpikes / 2; ++i)
      std::copy_n(&features[2 * i * spike.size()], spike.size(), &features[i * spike.size()]);
    features.resize(features.size() / 2);
    step *= 2;
  }
};

struct Piles {
  std::vector<Pile> spikes;      ///< For each channel, the negative ones and then the positive.
  std::vector<Pile> background;  ///< For each channel.
  double seconds = 0;
  int64_t peaks = 0;
};

Piles gather_features(Device& device, Fit& fit, const Stream& stream, Matcher& matcher) {
  // Neurons fire seldom, so this takes more of the recording than other steps do; and of a long one, more
  // still.
  const double factor =
      std::clamp(0.1 * static_cast<double>(stream.samples) / static_cast<double>(fit.samples()), 5.0, 15.0);
  const auto spacing = std::max<int64_t>(
      8, std::min<int64_t>(std::llround(factor) * fit.samples(), stream.samples) / kBackgroundPoints);
  const std::vector<int> channel_of = stream.channel_of_column();
  Piles piles{std::vector<Pile>(size_t{2} * stream.size()), std::vector<Pile>(stream.size())};
  fit.visit_peaks(factor, [&](const Block& block, Range range, std::span<const Spike> peaks) {
    std::vector<Point> points = points_of(peaks, range, kPatchRows, kLearningScore, channel_of);
    piles.peaks += std::ssize(points);
    for (int64_t t = round_up(range.begin + kPatchRows, spacing); t < range.end - kPatchRows; t += spacing)
      points.push_back(
          {static_cast<int32_t>(t - range.begin), static_cast<int32_t>(t / spacing % stream.size()), 0});
    const std::vector<float> features = matcher.describe(device, {block, range.begin}, points);
    for (size_t i = 0; i < points.size(); ++i) {
      const auto [row, channel, score] = points[i];
      Pile& pile = score == 0 ? piles.background[channel] : piles.spikes[2 * channel + (score > 0 ? 1 : 0)];
      pile.add(std::span(features).subspan(i * matcher.reach() * kComponents, matcher.features(channel)));
    }
    piles.seconds += static_cast<double>(range.size()) / stream.rate_hz;
  });
  return piles;
}

std::vector<Template> templates_of(const Piles& piles, const Matcher& matcher, int threads) {
  std::vector<std::vector<Cluster>> found(piles.spikes.size());
  in_parallel(std::ssize(found), threads,
              [&](int i) { found[i] = find_clusters(piles.spikes[i].features, matcher.features(i / 2)); });
  std::vector<Cluster> clusters;
  std::vector<Template> templates;
  for (int i = 0; i < std::ssize(found); ++i) {
    for (Cluster& cluster : found[i]) {
      templates.push_back({i / 2, i % 2 == 0 ? -1.0F : 1.0F,
                           static_cast<double>(cluster.spikes * piles.spikes[i].step) / piles.seconds});
      clusters.push_back(std::move(cluster));
    }
  }
  shrink(clusters);
  for (size_t i = 0; i < clusters.size(); ++i) templates[i].features = std::move(clusters[i].centre);
  std::erase_if(templates, std::mem_fn(&Template::may_be_noise));
  return templates;
}

/// The noise of the templates' products with the background, and the energy of one of its features. Both are
/// near 1 after `whiten`.
std::pair<float, float> background_levels(const Piles& piles, const std::vector<Template>& templates) {
  constexpr size_t kEachTemplate = 200;
  std::vector<float> products;
  std::vector<float> energies;
  for (const Template& own : templates) {
    const auto dot = [&](const float* a, const float* b) {
      return std::inner_product(a, a + own.features.size(), b, 0.0F);
    };
    const std::vector<float>& background = piles.background[own.home].features;
    const float norm = own.norm();
    for (size_t i = 0; i < std::min(kEachTemplate, background.size() / own.features.size()); ++i) {
      const float* features = &background[i * own.features.size()];
      products.push_back(std::abs(dot(features, own.features.data())) / norm);
      energies.push_back(dot(features, features) / static_cast<float>(own.features.size()));
    }
  }
  if (products.size() < kEachTemplate) return {1, 1};
  const float noise = std::max(quantile(products, 0.5) / 0.6745F, 0.5F);
  return {noise, quantile(energies, 0.5) / (noise * noise)};
}

struct Learned {
  Penalties penalties;
  std::vector<Template> templates;
  Components components;
  float noise = 1;
  float noise_energy = 1;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Learned, penalties, templates, components, noise, noise_energy)

Learned learn(Device& device, Fit& fit, const Stream& stream, const PeakRule& rule,
              const SpatialFit& spatial) {
  const Neighbours near = Matcher::near(stream, rule);
  if (widest(near) > Matcher::kMostReach || stream.rate_hz > kMostRateHz) {
    fit.warnings().add(
        "detect learns no templates above {} Hz, or where more than {} channels lie within 100 µm or "
        "radius_um of one",
        kMostRateHz, Matcher::kMostReach);
    return {.penalties = penalties_for({}, 1, INFINITY, stream.size())};
  }
  const auto [components, first_rate_hz] = fit_components(device, fit, stream, near, spatial);
  if (!components) return {.penalties = penalties_for({}, 1, first_rate_hz, stream.size())};
  Matcher matcher(device, stream, rule, spatial, *components);
  const Piles piles = gather_features(device, fit, stream, matcher);
  std::vector<Template> templates = templates_of(piles, matcher, fit.threads());
  const double peak_rate_hz = static_cast<double>(piles.peaks) / piles.seconds;
  if (are_too_few(templates, peak_rate_hz, stream.size())) templates.clear();
  const auto [noise, energy] = background_levels(piles, templates);
  spdlog::debug("{} templates from {:.3g} s; noise {:.3g}, energy {:.3g}", templates.size(), piles.seconds,
                noise, energy);
  return {penalties_for(templates, noise, peak_rate_hz, stream.size()), templates, *components, noise,
          energy};
}

}  // namespace

int template_reach(const Stream& stream) { return std::clamp(stream.samples_in(1.6), kPatchRows, 128); }

TemplateFit fit_templates(Device& device, Fit& fit, const Stream& stream, const PeakRule& rule,
                          const SpatialFit& spatial) {
  Learned learned = fit.learned("templates", [&] { return learn(device, fit, stream, rule, spatial); });
  if (learned.templates.empty()) return {.penalties = learned.penalties};
  auto matcher = std::make_unique<Matcher>(device, stream, rule, spatial, std::move(learned.components));
  matcher->set_templates(device, learned.templates, learned.noise);
  return {std::move(matcher), std::move(learned.templates), learned.penalties, learned.noise_energy};
}

}  // namespace dspk
