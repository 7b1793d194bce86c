#include "stages/troughs.h"

#include <cmath>

#include "base/sort.h"
#include "stages/noise.h"

namespace dspk {
namespace {

constexpr double kSlackMs = 0.1;  // How far a matched peak may lie from its trough.
// On a channel whose noise is under one count, a count that flickers stands far out of it, yet is no spike.
constexpr double kFlickerCounts = 1.5;

class Troughs : public Sink {
 public:
  Troughs(const Stream& microvolts, const Stream& detected, const PeakRule& rule)
      : Sink(microvolts),

        channel_of_(microvolts.channel_of_column()),
        neighbours_(microvolts.size()) {
    const double ratio = microvolts.rate_hz / detected.rate_hz;
    const int slack = std::min(std::max(detected.samples_in(kSlackMs), 1), rule.exclusion);
    slack_ = static_cast<int>(std::ceil(slack * ratio));
    for (int c = 0; c < detected.size(); ++c) {
      for (const int other : rule.neighbours[c]) {
        neighbours_[channel_of_[detected.channels[c].column]].push_back(
            channel_of_[detected.channels[other].column]);
      }
    }
  }

  std::string summary() const override {
    return fmt::format("moves each spike to its trough, up to {} samples away", slack_);
  }
  // A peak outside a range may have its trough inside.
  int64_t spike_reach() const override { return slack_; }
  Range needs(Range out) const override { return out.widened(2 * slack_ + 1); }

  void prepare(Device& device, Fit& fit) override {
    noise_uv_ = fit.noise();

    kernel_ = device.kernel("troughs", "find_troughs", 1);
    scales_ = device.upload(reciprocals(noise_uv_));
    table_ = device.upload(padded(neighbours_, widest(neighbours_), -1));
  }

  void run(Device& device, const Work& work) override {
    if (work.spikes.empty()) return;
    const std::vector<Spike> spikes = without_doubles(troughs_in(device, work));
    work.found.insert(work.found.end(), spikes.begin(), spikes.end());
  }

 private:
  /// Those in the work's range, by sample, then the surest first, then by column.
  std::vector<Spike> troughs_in(Device& device, const Work& work) {
    std::vector<Point> points;
    points.reserve(work.spikes.size());
    for (const Spike& peak : work.spikes) {
      points.push_back({static_cast<int32_t>(peak.sample - work.range.begin), channel_of_[peak.column],
                        std::copysign(peak.is_crowded ? 0.0F : 1.0F, peak.score)});
    }
    const cl::Buffer& buffer = points_.holding(device, points);
    device.launch(kernel_, std::ssize(points), work.in.at(work.range.begin), work.in.shape.stride, scales_,
                  slack_, table_, widest(neighbours_), buffer, static_cast<int>(points.size()));
    points = device.download<Point>(buffer, std::ssize(points));

    std::vector<Spike> troughs;
    troughs.reserve(points.size());
    for (size_t i = 0; i < points.size(); ++i) {
      const auto& [row, channel, amplitude_uv] = points[i];
      const Channel& source = stream().channels[channel];
      const bool is_flicker = std::abs(amplitude_uv) < kFlickerCounts * source.count_uv;
      if (!work.range.contains(work.range.begin + row) || is_flicker || noise_uv_[channel] == 0) continue;
      Spike spike = work.spikes[i];
      spike.sample = work.range.begin + row;
      spike.column = source.column;
      spike.amplitude_uv = amplitude_uv;
      troughs.push_back(spike);
    }
    sort_by_time(
        troughs, [](const Spike& trough) { return trough.sample; },
        [](const Spike& a, const Spike& b) {
          return std::pair(-std::abs(a.score), a.column) < std::pair(-std::abs(b.score), b.column);
        });
    return troughs;
  }

  /// Peaks that reach neighbouring channels at one sample are one spike, unless templates told them apart.
  /// The result is by sample, then column.
  std::vector<Spike> without_doubles(const std::vector<Spike>& troughs) const {
    std::vector<Spike> kept;
    kept.reserve(troughs.size());
    for (const Spike& trough : troughs) {
      const std::vector<int>& near = neighbours_[channel_of_[trough.column]];
      bool is_double = false;
      for (auto surer = kept.rbegin(); surer != kept.rend() && surer->sample == trough.sample; ++surer) {
        const bool is_near = std::find(near.begin(), near.end(), channel_of_[surer->column]) != near.end();
        is_double = is_double || (trough.is_crowded ? surer->column == trough.column : is_near);
      }
      if (is_double) continue;
      auto place = kept.end();
      while (place != kept.begin() && place[-1].sample == trough.sample && place[-1].column > trough.column)
        --place;
      kept.insert(place, trough);
    }
    return kept;
  }

  int slack_ = 0;
  std::vector<int> channel_of_;
  Neighbours neighbours_;  ///< Empty for a channel that was not searched.
  std::vector<float> noise_uv_;
  cl::Kernel kernel_;
  cl::Buffer scales_, table_;
  Mailbox points_;
};

}  // namespace

std::unique_ptr<Stage> find_troughs(const Stream& microvolts, const Stream& detected, const PeakRule& rule) {
  return std::make_unique<Troughs>(microvolts, detected, rule);
}

}  // namespace dspk
