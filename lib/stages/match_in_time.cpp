#include "dsp/prototype.h"
#include "io/npy.h"
#include "stages/correlation.h"
#include "stages/cutter.h"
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

/// Gathers single-channel snippets, in noise units.
class Collector {
 public:
  Collector(Device& device, std::vector<float> scales)
      : scales_(std::move(scales)),
        cutter_(device, neighbours_within(std::vector<Site>(scales_.size()), 0)) {}

  void add(Device& device, const Block& block, Range range, const std::vector<Cutter::Start>& starts,
           int length, Snippets& snippets) {
    if (starts.empty()) return;
    const int64_t size = std::ssize(starts) * length;
    const cl::Buffer& buffer = scratch_.at_least(device, size * int64_t{sizeof(float)});
    cutter_.cut(device, block, range.begin, starts, length, buffer);
    const std::vector<float> values = device.download<float>(buffer, size);
    for (int64_t i = 0; i < std::ssize(starts); ++i) {
      for (float& value :
           snippets.emplace_back(values.begin() + i * length, values.begin() + (i + 1) * length)) {
        value *= scales_[starts[i][1]];
      }
    }
  }

 private:
  std::vector<float> scales_;
  Cutter cutter_;
  Scratch scratch_;
};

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
    const std::vector<float> scales = reciprocals(fit.noise());
    PeakFinder finder(device, stream(), clear_, scales);
    Collector collector(device, scales);
    Snippets spikes;
    Snippets background;
    fit.visit([&](const Block& block, Range range) {
      const Range inner = range.widened(-length());
      if (inner.empty()) return;
      const auto share_of = [&](int64_t total) { return ceil_div(total * range.size(), fit.samples()); };
      collector.add(device, block, inner,
                    thinned(finder.find(device, block, inner), share_of(kSpikeSnippets)), length(), spikes);
      const auto span = static_cast<int>(std::min<int64_t>(range.size(), int64_t{8} * length()));
      collector.add(device, block, range,
                    scattered(range.size() - span, share_of(kBackgroundSnippets), background.size()), span,
                    background);
    });

    const bool has_enough = spikes.size() >= kEnoughSpikes;
    if (!has_enough) {
      fit.warnings().add("detect found {} clear spikes to learn from, so it uses a generic prototype",
                         spikes.size());
    }
    const std::vector<double> shape =
        has_enough ? median_shape(spikes, lead()) : generic_shape(length(), lead(), stream().rate_hz);
    const std::vector<double> taps = with_unit_norm(against_background(shape, background));
    write_npy(fit.create("prototype"), kFloat32, std::vector<float>(shape.begin(), shape.end()));
    write_npy(fit.create("taps"), kFloat32, std::vector<float>(taps.begin(), taps.end()));
    return {taps};
  }

  /// The starts of at most `count` of the peaks, evenly spread.
  std::vector<Cutter::Start> thinned(const std::vector<Point>& peaks, int64_t count) const {
    std::vector<Cutter::Start> starts;
    for (int64_t i = 0; i < std::ssize(peaks); i += ceil_div(std::ssize(peaks), count)) {
      starts.push_back({peaks[i].row - lead(), peaks[i].channel});
    }
    return starts;
  }

  /// `count` starts from row 0 to `last_row`, taking the channels in turn from the `turn`th on.
  std::vector<Cutter::Start> scattered(int64_t last_row, int64_t count, size_t turn) const {
    std::vector<Cutter::Start> starts;
    for (int64_t i = 0; i < count; ++i) {
      starts.push_back(
          {static_cast<int32_t>(last_row * i / count), static_cast<int32_t>((turn + i) % stream().size())});
    }
    return starts;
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
