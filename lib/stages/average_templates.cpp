#include "io/npy.h"
#include "stages/cutter.h"
#include "stages/learned.h"

namespace dspk {
namespace {

constexpr double kBeforeMs = 0.5;
constexpr double kAfterMs = 1.5;
constexpr double kAveraged = 25;   // About so many spikes of each template are, however long the recording.
constexpr int kFirstAveraged = 5;  // For a template that wins far less often than it fired in the fit.
constexpr size_t kBatch = 4096;

class Averages : public Sink {
 public:
  Averages(const Stream& microvolts, const Stream& detected, double radius_um,
           std::shared_ptr<const TemplateFit> fit)
      : Sink(microvolts),
        fit_(std::move(fit)),
        before_(microvolts.samples_in(kBeforeMs)),
        samples_(before_ + std::max(1, microvolts.samples_in(kAfterMs))) {
    const Neighbours neighbours = neighbours_within(microvolts.sites(), radius_um);
    const std::vector<int> channel_of = microvolts.channel_of_column();
    for (const int column : detected.columns()) by_home_.push_back(neighbours[channel_of[column]]);
    reach_ = widest(by_home_);
  }

  std::string summary() const override {
    return "writes spike_templates.npy, templates.npy and template_channels.npy";
  }
  Range needs(Range out) const override { return {out.begin - before_, out.end - before_ + samples_}; }

  void open(ResultFolder& folder) override {
    units_.emplace(folder.create("spike_templates.npy"), kInt32);
    means_.emplace(folder.create("templates.npy"), kFloat32, std::vector<int64_t>{samples_, reach_});
    channels_.emplace(folder.create("template_channels.npy"), kInt32, std::vector<int64_t>{reach_});
  }

  void prepare(Device& device, Fit& /*fit*/) override {
    cutter_ = std::make_unique<Cutter>(device, by_home_);
    sums_.resize(fit_->templates.size() * size());
    counts_.resize(fit_->templates.size());
    seen_.resize(fit_->templates.size());
    known_samples_ = stream().samples;
  }

  void run(Device& device, const Work& work) override {
    std::vector<Cutter::Start> starts;
    std::vector<int> units;
    for (const Spike& spike : work.spikes) {
      units_.value().append_one<int32_t>(spike.unit);
      if (spike.unit < 0 || (++seen_[spike.unit] > kFirstAveraged && !is_drawn(spike))) continue;
      starts.push_back({static_cast<int32_t>(spike.sample - before_ - work.range.begin),
                        fit_->templates[spike.unit].home});
      units.push_back(spike.unit);
      if (starts.size() == kBatch) add(device, work, std::exchange(starts, {}), std::exchange(units, {}));
    }
    if (!starts.empty()) add(device, work, starts, units);
  }

  void finish(Json& run, Warnings& /*warnings*/) override {
    wait();
    std::vector<float> mean(size());
    for (size_t unit = 0; unit < counts_.size(); ++unit) {
      for (size_t i = 0; i < size(); ++i)
        mean[i] = static_cast<float>(sums_[unit * size() + i] / std::max(counts_[unit], 1.0));
      means_.value().append<float>(mean);
      const std::vector<int>& channels = by_home_[fit_->templates[unit].home];
      for (int k = 0; k < reach_; ++k)
        channels_.value().append_one<int32_t>(k < std::ssize(channels) ? stream().channels[channels[k]].column
                                                                       : -1);
    }
    for (std::optional<NpyWriter>* file : {&units_, &means_, &channels_}) file->value().finish();
    run["templates"] = counts_.size();
  }

 private:
  size_t size() const { return static_cast<size_t>(samples_) * reach_; }

  /// By a hash of its time, so that the choice depends on no other spike.
  bool is_drawn(const Spike& spike) const {
    const double expected = fit_->templates[spike.unit].rate_hz *
                            static_cast<double>(std::max(known_samples_, spike.sample)) / stream().rate_hz;
    const auto chance =
        static_cast<double>(static_cast<uint64_t>(spike.sample) * 0x9E3779B97F4A7C15U) * 0x1p-64;
    return chance * expected < kAveraged;
  }

  void add(Device& device, const Work& work, const std::vector<Cutter::Start>& starts,
           const std::vector<int>& units) {
    const auto count = static_cast<int64_t>(starts.size() * size());
    const cl::Buffer& buffer = cut_.with_room_for(device, count * kFloat32.bytes);
    cutter_->cut(device, work.in, work.range.begin, starts, samples_, buffer);
    std::vector<float> values = device.download<float>(buffer, count);
    wait();
    adding_ = std::async(device.transfer_policy(), [this, units, cut = std::move(values)] {
      for (size_t i = 0; i < units.size(); ++i) {
        double* sums = &sums_[units[i] * size()];
        std::transform(sums, sums + size(), &cut[i * size()], sums, std::plus());
        ++counts_[units[i]];
      }
    });
  }

  void wait() {
    if (adding_.valid()) adding_.get();
  }

  std::shared_ptr<const TemplateFit> fit_;
  int before_;
  int samples_;
  Neighbours by_home_;
  int reach_ = 0;
  int64_t known_samples_ = 0;  ///< A pipe goes on beyond them.
  std::unique_ptr<Cutter> cutter_;
  Scratch cut_;
  std::vector<int64_t> seen_;
  std::vector<double> sums_, counts_;
  std::optional<NpyWriter> units_, means_, channels_;
  std::future<void> adding_;  // Last, so that it ends first.
};

}  // namespace

std::unique_ptr<Stage> average_templates(const Stream& microvolts, const Stream& detected, double radius_um,
                                         std::shared_ptr<const TemplateFit> templates) {
  return std::make_unique<Averages>(microvolts, detected, radius_um, std::move(templates));
}

}  // namespace dspk
