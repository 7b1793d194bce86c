#include "stages/spike_list.h"

#include "base/text.h"
#include "stages/writer.h"

namespace dspk {
namespace {

class SpikeList : public Writer {
 public:
  SpikeList(const Stream& microvolts, const Stream& detected, const PeakRule& rule)
      : Writer(microvolts),
        searched_columns_(detected.columns()),
        threshold_(rule.threshold),
        sign_(rule.sign) {}

  std::string summary() const override {
    return "writes spike_times, _channels, _scores and _amplitudes.npy";
  }

  void open(ResultFolder& folder, int64_t /*samples*/) override {
    times_ = add_tape(folder, kSpikeTimes, array_of(kInt64));
    channels_ = add_tape(folder, kSpikeChannels, array_of(kInt32));
    scores_ = add_tape(folder, kSpikeScores, array_of(kFloat32));
    amplitudes_ = add_tape(folder, kSpikeAmplitudes, array_of(kFloat32));
  }

  void prepare(Device& /*device*/, Fit& fit) override { noise_uv_ = fit.noise(); }

  void describe(Json& run) const override {
    const std::vector<int> channel_of = stream().channel_of_column();
    Json& by_column = run["noise_uv"] = Json::array_t(stream().file_columns);
    for (const int column : searched_columns_)
      by_column[column] = with_digits(noise_uv_[channel_of[column]], 5);
    run["pending"]["threshold"] = threshold_;
    run["pending"]["sign"] = static_cast<int>(sign_);
  }

  void run(Device& /*device*/, const Work& work) override {
    for (const Spike& spike : work.spikes) {
      times_->append_one<int64_t>(
          std::min(stream().clock.nearest(spike.sample, Clock()), stream().last_file_sample));
      channels_->append_one<int32_t>(spike.column);
      scores_->append_one(std::abs(spike.score));
      amplitudes_->append_one(spike.amplitude_uv);
    }
  }

 private:
  std::vector<int> searched_columns_;
  double threshold_;
  Sign sign_;
  std::vector<float> noise_uv_;
  Tape* times_ = nullptr;
  Tape* channels_ = nullptr;
  Tape* scores_ = nullptr;
  Tape* amplitudes_ = nullptr;
};

}  // namespace

std::unique_ptr<Stage> list_spikes(const Stream& microvolts, const Stream& detected, const PeakRule& rule) {
  return std::make_unique<SpikeList>(microvolts, detected, rule);
}

}  // namespace dspk
