#include "stages/troughs.h"

#include <cmath>

#include "base/sort.h"
#include "base/text.h"
#include "io/npy.h"
#include "stages/noise.h"

namespace dspk {
namespace {

constexpr double kSlackMs = 0.1;  // How far a matched peak may lie from its trough.
// On a channel whose noise is under one count, a count that flickers stands far out of it, yet is no spike.
constexpr double kFlickerCounts = 1.5;

struct Trough {
  Spike spike;
  float amplitude_uv;
};

struct SpikeFiles {
  NpyWriter times, channels, scores, amplitudes;
};

class Troughs : public Sink {
 public:
  Troughs(const Stream& microvolts, const Stream& detected, const PeakRule& rule)
      : Sink(microvolts),
        threshold_(rule.threshold),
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
    return "writes spike_times, _channels, _scores and _amplitudes.npy";
  }
  // A peak outside a range may have its trough inside.
  int64_t spike_reach() const override { return slack_; }
  Range needs(Range out) const override { return out.widened(2 * slack_ + 1); }

  void open(ResultFolder& folder) override {
    files_ = std::make_unique<SpikeFiles>(SpikeFiles{{folder.create("spike_times.npy"), kInt64},
                                                     {folder.create("spike_channels.npy"), kInt32},
                                                     {folder.create("spike_scores.npy"), kFloat32},
                                                     {folder.create("spike_amplitudes.npy"), kFloat32}});
  }

  void prepare(Device& device, Fit& fit) override {
    noise_uv_ = fit.noise();
    write_npy(fit.create("noise"), kFloat32, noise_uv_);
    kernel_ = device.kernel("troughs", "find_troughs", 1);
    scales_ = device.upload(reciprocals(noise_uv_));
    table_ = device.upload(padded(neighbours_, widest(neighbours_), -1));
  }

  void run(Device& device, const Work& work) override {
    if (work.spikes.empty()) return;
    for (const auto& [spike, amplitude_uv] : without_doubles(troughs_in(device, work))) {
      work.found.push_back(spike);
      files_->times.append_one<int64_t>(
          std::min(stream().clock.nearest(spike.sample, Clock()), stream().last_file_sample));
      files_->channels.append_one<int32_t>(spike.column);
      files_->scores.append_one(std::abs(spike.score));
      files_->amplitudes.append_one(amplitude_uv);
      ++count_;
    }
  }

  void finish(Json& run, Warnings& warnings) override {
    for (NpyWriter* file : {&files_->times, &files_->channels, &files_->scores, &files_->amplitudes})
      file->finish();
    std::vector<int> silent;
    std::vector<float> levels;
    Json noise_by_column = Json::array();
    for (const int channel : channel_of_) {
      const bool is_searched = channel >= 0 && !neighbours_[channel].empty();
      if (is_searched && noise_uv_[channel] == 0) silent.push_back(stream().channels[channel].column);
      if (is_searched && noise_uv_[channel] > 0) levels.push_back(noise_uv_[channel]);
      noise_by_column.push_back(is_searched ? Json(std::stod(fmt::format("{:.5g}", noise_uv_[channel])))
                                            : Json());
    }
    run["spikes"] = count_;
    run["noise_uv"] = noise_by_column;
    if (!silent.empty())
      warnings.add("these channels are flat, and so give no spikes: {}", runs_text(silent));
    if (count_ > 0) return;
    if (levels.empty()) return warnings.add("no spikes: every channel is flat, or zero for most of the time");
    std::sort(levels.begin(), levels.end());
    warnings.add(
        "no spikes: nothing passed the threshold of {} times the noise, which is {:.3g} µV on the median "
        "channel. If "
        "you expected some, check detect.sign, the input's dtype and channels, and that a high-pass filter "
        "comes first",
        threshold_, levels[levels.size() / 2]);
  }

 private:
  /// Those in the work's range, by sample, then the surest first, then by column.
  std::vector<Trough> troughs_in(Device& device, const Work& work) {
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

    std::vector<Trough> troughs;
    troughs.reserve(points.size());
    for (size_t i = 0; i < points.size(); ++i) {
      const auto& [row, channel, amplitude_uv] = points[i];
      const Channel& source = stream().channels[channel];
      const bool is_flicker = std::abs(amplitude_uv) < kFlickerCounts * source.count_uv;
      if (!work.range.contains(work.range.begin + row) || is_flicker || noise_uv_[channel] == 0) continue;
      Spike spike = work.spikes[i];
      spike.sample = work.range.begin + row;
      spike.column = source.column;
      troughs.push_back({spike, amplitude_uv});
    }
    sort_by_time(
        troughs, [](const Trough& trough) { return trough.spike.sample; },
        [](const Trough& a, const Trough& b) {
          return std::pair(-std::abs(a.spike.score), a.spike.column) <
                 std::pair(-std::abs(b.spike.score), b.spike.column);
        });
    return troughs;
  }

  /// Peaks that reach neighbouring channels at one sample are one spike, unless templates told them apart.
  /// The result is by sample, then column.
  std::vector<Trough> without_doubles(const std::vector<Trough>& troughs) const {
    std::vector<Trough> kept;
    kept.reserve(troughs.size());
    for (const Trough& trough : troughs) {
      const std::vector<int>& near = neighbours_[channel_of_[trough.spike.column]];
      bool is_double = false;
      for (auto surer = kept.rbegin(); surer != kept.rend() && surer->spike.sample == trough.spike.sample;
           ++surer) {
        const bool is_near =
            std::find(near.begin(), near.end(), channel_of_[surer->spike.column]) != near.end();
        is_double =
            is_double || (trough.spike.is_crowded ? surer->spike.column == trough.spike.column : is_near);
      }
      if (is_double) continue;
      auto place = kept.end();
      while (place != kept.begin() && place[-1].spike.sample == trough.spike.sample &&
             place[-1].spike.column > trough.spike.column)
        --place;
      kept.insert(place, trough);
    }
    return kept;
  }

  double threshold_;
  int slack_ = 0;
  std::vector<int> channel_of_;
  Neighbours neighbours_;  ///< Empty for a channel that was not searched.
  std::vector<float> noise_uv_;
  cl::Kernel kernel_;
  cl::Buffer scales_, table_;
  Mailbox points_;
  std::unique_ptr<SpikeFiles> files_;
  int64_t count_ = 0;
};

}  // namespace

std::unique_ptr<Stage> find_troughs(const Stream& microvolts, const Stream& detected, const PeakRule& rule) {
  return std::make_unique<Troughs>(microvolts, detected, rule);
}

}  // namespace dspk
