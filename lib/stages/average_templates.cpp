#include "results/conclude.h"
#include "stages/cutter.h"
#include "stages/learned.h"
#include "stages/writer.h"

namespace dspk {
namespace {

constexpr double kBeforeMs = 0.5;
constexpr double kAfterMs = 1.5;
constexpr double kAveraged = 25;  // About so many spikes of each template are, however long the recording.
constexpr size_t kBatch = 1024;

class Averages : public Writer {
 public:
  Averages(const Stream& microvolts, const Stream& detected, double radius_um,
           std::shared_ptr<const TemplateFit> fit)
      : Writer(microvolts),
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

  void open(ResultFolder& folder, int64_t /*samples*/) override {
    units_ = add_tape(folder, "spike_templates.npy", array_of(kInt32));
    examples_ = add_tape(folder, kExamplesTape, array_of(kFloat32, {samples_, reach_}));
    example_units_ = add_tape(folder, kExampleUnitsTape, array_of(kInt32, {2}));
    folder.claim("templates.npy");
    folder.claim("template_channels.npy");
  }

  void prepare(Device& device, Fit& /*fit*/) override {
    cutter_ = std::make_unique<Cutter>(device, by_home_);
    seen_.resize(fit_->templates.size());
    known_samples_ = stream().samples;
  }

  void describe(ResultFolder& folder, Json& run) const override {
    Neighbours channels;
    for (const Template& own : fit_->templates) channels.push_back(by_home_[own.home]);
    folder.write("template_channels.npy",
                 npy_bytes({kInt32, {reach_}}, padded(stream().as_columns(channels), reach_, -1)));
    run["templates"] = fit_->templates.size();
  }

  void run(Device& device, const Work& work) override {
    std::vector<Cutter::Start> starts;
    for (const Spike& spike : work.spikes) {
      units_->append_one<int32_t>(spike.unit);
      if (spike.unit < 0) continue;
      // The first few are for a template that wins far less often than it fired in the fit.
      const bool drawn = is_drawn(spike);
      if (++seen_[spike.unit] > kFirstAveraged && !drawn) continue;
      starts.push_back({static_cast<int32_t>(spike.sample - before_ - work.range.begin),
                        fit_->templates[spike.unit].home});
      example_units_->append_one(std::array<int32_t, 2>{spike.unit, drawn ? 1 : 0});
      if (starts.size() == kBatch) cut(device, work, std::exchange(starts, {}));
    }
    if (!starts.empty()) cut(device, work, starts);
  }

 private:
  /// By a hash of its time, so that the choice depends on no other spike.
  bool is_drawn(const Spike& spike) const {
    const double expected = fit_->templates[spike.unit].rate_hz *
                            static_cast<double>(std::max(known_samples_, spike.sample)) / stream().rate_hz;
    const auto chance =
        static_cast<double>(static_cast<uint64_t>(spike.sample) * 0x9E3779B97F4A7C15U) * 0x1p-64;
    return chance * expected < kAveraged;
  }

  void cut(Device& device, const Work& work, const std::vector<Cutter::Start>& starts) {
    send(
        device, std::ssize(starts) * samples_ * reach_ * kFloat32.bytes,
        [&](const cl::Buffer& out) {
          cutter_->cut(device, work.in, work.range.begin, starts, samples_, out);
        },
        examples_);
  }

  std::shared_ptr<const TemplateFit> fit_;
  int before_;
  int samples_;
  Neighbours by_home_;
  int reach_ = 0;
  int64_t known_samples_ = 0;  ///< A pipe goes on beyond them.
  std::unique_ptr<Cutter> cutter_;

  std::vector<int64_t> seen_;
  Tape* units_ = nullptr;
  Tape* examples_ = nullptr;
  Tape* example_units_ = nullptr;
};

}  // namespace

std::unique_ptr<Stage> average_templates(const Stream& microvolts, const Stream& detected, double radius_um,
                                         std::shared_ptr<const TemplateFit> templates) {
  return std::make_unique<Averages>(microvolts, detected, radius_um, std::move(templates));
}

}  // namespace dspk
