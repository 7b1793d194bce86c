#include "dsp/prototype.h"
#include "stages/collector.h"
#include "stages/correlation.h"
#include "stages/matched.h"
#include "stages/noise.h"

namespace dspk {
namespace {

constexpr double kBeforeMs = 0.5;
constexpr double kAfterMs = 1.0;
constexpr int kMaxHalf = 256;          // Samples to either side, for very high rates.
constexpr double kClearThreshold = 6;  // Noise units.
constexpr size_t kEnoughSpikes = 20;
// About so many snippets of each kind are kept, however long the fit.
constexpr int64_t kSpikeSnippets = 4000;
constexpr int64_t kBackgroundSnippets = 1000;

int samples_in(const Stream& stream, double milliseconds) {
  return std::clamp(stream.samples_in(milliseconds), 1, kMaxHalf);
}

class GivenPrototype : public Correlation {
 public:
  GivenPrototype(Stream stream, const Prototype& prototype)
      : Correlation(std::move(stream), static_cast<int>(prototype.samples.size()), prototype.trough,
                    Edge::zeros),
        taps_(with_unit_norm(prototype.samples)) {
    if (taps_[prototype.trough] > 0) return;
    for (double& tap : taps_) tap = -tap;
  }

 private:
  std::vector<std::vector<double>> taps(Device& /*device*/, Fit& /*fit*/) override { return {taps_}; }

  std::vector<double> taps_;
};

struct PrototypeFit {
  std::vector<double> shape;
  std::vector<double> taps;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PrototypeFit, shape, taps)

class LearnedPrototype : public Correlation {
 public:
  LearnedPrototype(const Stream& stream, PeakRule rule)
      : Correlation(stream, samples_in(stream, kBeforeMs) + samples_in(stream, kAfterMs),
                    samples_in(stream, kBeforeMs), Edge::zeros),
        clear_(std::move(rule)) {
    clear_.threshold = kClearThreshold;
    clear_.exclusion = length() - lead();
  }

 private:
  std::vector<std::vector<double>> taps(Device& device, Fit& fit) override {
    return {fit.learned("prototype", [&] { return learn(device, fit); }).taps};
  }

  PrototypeFit learn(Device& device, Fit& fit) const {
    const std::vector<float> scales = reciprocals(fit.noise());
    PeakFinder finder(device, stream(), clear_, scales);
    Collector collector(device, scales, fit.samples());
    Snippets spikes;
    Snippets background;
    fit.visit([&](const Block& block, Range range) {
      const Range inner = range.widened(-length());
      if (inner.empty()) return;
      std::vector<Cutter::Start> starts;
      for (const Point& peak : collector.thinned(finder.find(device, block, inner), range, kSpikeSnippets))
        starts.push_back({peak.row - lead(), peak.channel});
      collector.add(device, block, inner, starts, length(), spikes);
      collector.add_background(device, block, range, kBackgroundSnippets, 8 * length(), background);
    });

    const bool has_enough = spikes.size() >= kEnoughSpikes;
    if (!has_enough) {
      fit.warnings().add("detect found {} clear spikes to learn from, so it uses a generic prototype",
                         spikes.size());
    }
    const std::vector<double> shape =
        has_enough ? median_shape(spikes, lead()) : generic_shape(length(), lead(), stream().rate_hz);
    return {shape, with_unit_norm(against_background(shape, background))};
  }

  PeakRule clear_;
};

}  // namespace

std::unique_ptr<Stage> match_in_time(const Stream& stream, const PeakRule& rule,
                                     const std::optional<Prototype>& given) {
  if (given) return std::make_unique<GivenPrototype>(stream, *given);
  return std::make_unique<LearnedPrototype>(stream, rule);
}

}  // namespace dspk
