#include "stages/examples.h"

#include "stages/cutter.h"
#include "stages/writer.h"

namespace dspk {
namespace {

constexpr double kBeforeMs = 0.5;
constexpr double kAfterMs = 1.5;
constexpr size_t kMostChannels = 32;
constexpr double kAveraged = 25;      // About so many spikes of a cluster are, however long the recording.
constexpr double kColumnRateHz = 20;  // Taken for a column's cluster, whose rate is not learned.
constexpr size_t kBatch = 1024;

/// For each column of the file, the channels around it.
Neighbours channels_to_cut(const Stream& stream, double radius_um) {
  const std::vector<Site> sites = stream.sites();
  Neighbours neighbours = neighbours_within(sites, radius_um);

  for (int c = 0; c < stream.size(); ++c) {
    if (neighbours[c].size() > kMostChannels) {
      neighbours[c] = nearest_first(sites, c, kMostChannels - 1);
      neighbours[c].push_back(c);
      std::sort(neighbours[c].begin(), neighbours[c].end());
    }
  }
  return stream.by_column(neighbours);
}

class Examples : public Writer {
 public:
  Examples(const Stream& microvolts, const Stream& detected, double radius_um,
           std::shared_ptr<const TemplateFit> fit)
      : Writer(microvolts),
        fit_(std::move(fit)),
        detected_columns_(detected.columns()),
        before_(microvolts.samples_in(kBeforeMs)),
        samples_(before_ + std::max(1, microvolts.samples_in(kAfterMs))),
        by_column_(channels_to_cut(microvolts, radius_um)),
        reach_(widest(by_column_)) {}

  std::string summary() const override {
    return fit_ ? "writes spike_templates.npy, templates.npy and template_channels.npy"
                : "keeps a few waveforms for the report";
  }
  Range needs(Range out) const override { return {out.begin - before_, out.end - before_ + samples_}; }

  void open(ResultFolder& folder, int64_t /*samples*/) override {
    examples_ = add_tape(folder, kExamplesTape, array_of(kFloat32, {samples_, reach_}));
    clusters_ = add_tape(folder, kExampleClustersTape, array_of(kInt32, {2}));
    if (!fit_) return;
    units_ = add_tape(folder, kSpikeTemplates, array_of(kInt32));
    folder.claim("templates.npy");
    folder.claim("template_channels.npy");
  }

  void prepare(Device& device, Fit& /*fit*/) override {
    cutter_ = std::make_unique<Cutter>(device, by_column_);
    for (size_t i = 0; fit_ && i < fit_->templates.size(); ++i)
      homes_.push_back(detected_columns_[fit_->templates[i].home]);
    seen_.resize(homes_.size() + by_column_.size());
    known_samples_ = stream().samples;
  }

  void describe(Json& run) const override {
    run["pending"]["clusters"] = {{"homes", homes_},
                                  {"near", stream().as_columns(by_column_)},
                                  {"trough", before_},
                                  {"rate_hz", stream().rate_hz}};
  }

  void run(Device& device, const Work& work) override {
    std::vector<Cutter::Start> starts;
    for (const Spike& spike : work.spikes) {
      if (units_ != nullptr) units_->append_one<int32_t>(spike.unit);
      const int cluster = cluster_of(spike.unit, spike.column, static_cast<int>(homes_.size()));
      // The first few are for a cluster that fires far less often than expected.
      const bool drawn = is_drawn(spike);
      if (++seen_[cluster] > kFirstAveraged && !drawn) continue;
      starts.push_back({static_cast<int32_t>(spike.sample - before_ - work.range.begin),
                        spike.unit < 0 ? spike.column : homes_[spike.unit]});
      clusters_->append_one(std::array<int32_t, 2>{cluster, drawn ? 1 : 0});
      if (starts.size() == kBatch) cut(device, work, std::exchange(starts, {}));
    }
    if (!starts.empty()) cut(device, work, starts);
  }

 private:
  /// By a hash of its time, so that the choice depends on no other spike.
  bool is_drawn(const Spike& spike) const {
    const double rate_hz = spike.unit < 0 ? kColumnRateHz : fit_->templates[spike.unit].rate_hz;
    const double expected =
        rate_hz * static_cast<double>(std::max(known_samples_, spike.sample)) / stream().rate_hz;
    const auto chance =
        static_cast<double>(static_cast<uint64_t>(spike.sample) * 0x9E3779B97F4A7C15U) * 0x1p-64;
    return chance * expected < kAveraged;
  }

  void cut(Device& device, const Work& work, const std::vector<Cutter::Start>& starts) {
    const auto enqueue = [&](const cl::Buffer& out) {
      cutter_->cut(device, work.in, work.range.begin, starts, samples_, out);
    };
    send(device, std::ssize(starts) * samples_ * reach_ * kFloat32.bytes, enqueue, examples_);
  }

  std::shared_ptr<const TemplateFit> fit_;  ///< Null without templates.
  std::vector<int> detected_columns_;
  int before_;
  int samples_;
  Neighbours by_column_;
  int reach_;
  std::vector<int> homes_;     ///< Each template's column.
  int64_t known_samples_ = 0;  ///< A pipe goes on beyond them.
  std::unique_ptr<Cutter> cutter_;
  std::vector<int64_t> seen_;
  Tape* units_ = nullptr;
  Tape* examples_ = nullptr;
  Tape* clusters_ = nullptr;
};

}  // namespace

std::unique_ptr<Stage> keep_examples(const Stream& microvolts, const Stream& detected, double radius_um,
                                     std::shared_ptr<const TemplateFit> templates) {
  return std::make_unique<Examples>(microvolts, detected, radius_um, std::move(templates));
}

}  // namespace dspk
