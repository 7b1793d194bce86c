#include "stages/matcher.h"

#include "stages/noise.h"

namespace dspk {
namespace {

constexpr double kPatchRadiusUm = 100;
constexpr double kCoreRadiusUm = 60;
constexpr double kRivalRadiusUm = 45;  // A template is tried on the channels this near to its home.

std::vector<float> scaled(std::vector<float> values, float factor) {
  for (float& value : values) value *= factor;
  return values;
}

}  // namespace

Neighbours Matcher::near(const Stream& stream, const PeakRule& rule) {
  const std::vector<Site> sites = stream.sites();
  Neighbours lists(sites.size());
  for (int c = 0; c < stream.size(); ++c) {
    lists[c] = {c};
    for (const int other : nearest_first(sites, c, kMostReach)) {
      if (is_within(sites[c], sites[other], kPatchRadiusUm) ||
          std::binary_search(rule.neighbours[c].begin(), rule.neighbours[c].end(), other))
        lists[c].push_back(other);
    }
  }
  return lists;
}

Matcher::Matcher(Device& device, const Stream& stream, const PeakRule& rule, const SpatialFit& spatial,
                 Components components)
    : sites_(stream.sites()),
      components_(std::move(components)),
      team_(device.tuning().vector_width == 1 ? 32 : 1),
      near_(near(stream, rule)),
      reach_(widest(near_)),
      summed_reach_(widest(rule.neighbours)) {
  const size_t channels = sites_.size();
  std::vector<uint8_t> slots(channels * channels, reach_);
  std::vector<std::array<float, 2>> weights(channels * summed_reach_);
  for (size_t c = 0; c < channels; ++c) {
    for (size_t k = 0; k < near_[c].size(); ++k) slots[c * channels + near_[c][k]] = k;
    cores_.push_back(1 + static_cast<int>(std::count_if(near_[c].begin() + 1, near_[c].end(), [&](int other) {
                       return is_within(sites_[c], sites_[other], kCoreRadiusUm);
                     })));
    // A patch is in noise units already.
    for (size_t i = 0; i < rule.neighbours[c].size(); ++i) {
      const float noise = spatial.noise[rule.neighbours[c][i]];
      weights[c * summed_reach_ + i] = {spatial.sets[0][c][i] * noise, spatial.sets[1][c][i] * noise};
    }
  }
  near_table_ = device.upload(padded(near_, reach_, -1));
  slots_ = device.upload(slots);
  scales_ = device.upload(reciprocals(spatial.noise));
  summed_ = device.upload(padded(rule.neighbours, summed_reach_, -1));
  weights_ = device.upload(weights);
  core_table_ = device.upload(cores_);
  advances_ = device.upload(components_.advances);
  set_templates(device, {}, 1);

  const Defines defines = {{"MOST_REACH", std::to_string(reach_ <= 32 ? 32 : kMostReach)},
                           {"TEAM", std::to_string(team_)},
                           {"SIGN", std::to_string(static_cast<int>(rule.sign))},
                           {"LEAST_AMPLITUDE", fmt::format("{}f", kLeastAmplitude)},
                           {"MOST_AMPLITUDE", fmt::format("{}f", kMostAmplitude)}};
  describe_ = device.kernel("templates", "describe", 1, defines);
  match_ = device.kernel("templates", "match", 1, defines);
  search_ = device.kernel("templates", "search", 1, defines);
}

void Matcher::set_templates(Device& device, const std::vector<Template>& templates, float noise) {
  std::vector<std::vector<float>> table;
  std::vector<float> priors;
  std::vector<std::vector<int>> by_home(sites_.size());
  for (const Template& own : templates) {
    by_home[own.home].push_back(static_cast<int>(table.size()));
    table.push_back(scaled(own.features, 1 / noise));
    priors.push_back(own.prior());
  }
  std::vector<int> starts = {0};
  std::vector<std::array<int, 2>> rivals;
  for (size_t c = 0; c < sites_.size(); ++c) {
    for (const int home : near_[c]) {
      if (home != near_[c][0] && !is_within(sites_[c], sites_[home], kRivalRadiusUm)) break;
      for (const int unit : by_home[home]) rivals.push_back({unit, home});
    }
    starts.push_back(static_cast<int>(rivals.size()));
  }
  filters_ = device.upload(scaled(components_.filters, 1 / noise));
  shapes_ = device.upload(scaled(components_.shapes, noise));
  templates_ = device.upload(padded(table, (reach_ + 1) * kComponents, 0.0F));
  priors_ = device.upload(priors);
  rival_starts_ = device.upload(starts);
  rivals_ = device.upload(rivals);
}

template <class Result, class... Args>
std::vector<Result> Matcher::run(Device& device, cl::Kernel& kernel, const Residual& residual,
                                 const std::vector<Point>& points, int each, const Args&... args) {
  if (points.empty()) return {};
  const std::vector<Accepted>& spikes = residual.spikes;
  std::vector<std::array<int32_t, 3>> jobs;
  jobs.reserve(points.size());
  for (const Point& point : points) {
    const int earliest = 4 * (point.row - components_.span() / 2);
    const auto first = std::partition_point(spikes.begin(), spikes.end(),
                                            [&](const Accepted& spike) { return spike.quarter < earliest; });
    jobs.push_back({point.row, point.channel, static_cast<int32_t>(first - spikes.begin())});
  }
  const int64_t count = std::ssize(points) * each;
  const std::lock_guard lock(device_mutex_);
  const cl::Buffer& results = results_.with_room_for(device, count * int64_t{sizeof(Result)});
  device.launch(kernel, std::ssize(points) * team_, residual.signal.at(residual.origin),
                residual.signal.shape.stride, jobs_.holding(device, jobs), spikes_.holding(device, spikes),
                static_cast<int>(spikes.size()), static_cast<int>(sites_.size()), reach_, near_table_, slots_,
                scales_, templates_, shapes_, components_.span(), summed_, summed_reach_, weights_, args...,
                results);
  return device.download<Result>(results, count);
}

std::vector<float> Matcher::describe(Device& device, const Residual& residual,
                                     const std::vector<Point>& points) {
  return run<float>(device, describe_, residual, points, reach_ * kComponents, filters_, advances_);
}

std::vector<Matcher::Match> Matcher::match(Device& device, const Residual& residual,
                                           const std::vector<Point>& points, bool tries_templates) {
  return run<Match>(device, match_, residual, points, 1, filters_, advances_, core_table_, rival_starts_,
                    rivals_, tries_templates ? 1 : 0, priors_, kAmplitudeStiffness);
}

std::vector<Point> Matcher::search(Device& device, const Residual& residual, const std::vector<Point>& points,
                                   float least) {
  return run<Point>(device, search_, residual, points, 1, least);
}

}  // namespace dspk
