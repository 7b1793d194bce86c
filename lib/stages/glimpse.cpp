#include "stages/glimpse.h"

#include "results/files.h"
#include "stages/writer.h"

namespace dspk {
namespace {

class Glimpse : public Writer {
 public:
  Glimpse(const Stream& stream, std::string name) : Writer(stream), name_(std::move(name)) {}

  void choose(Range range, std::vector<int> columns) {
    range_ = range.within({0, stream().samples});
    columns_ = std::move(columns);
  }

  std::string summary() const override {
    return fmt::format("keeps {} samples for the report", range_.size());
  }
  void open(ResultFolder& folder, int64_t /*samples*/) override {
    tape_ = add_tape(folder, glimpse_tape(name_), array_of(kFloat32, {std::ssize(columns_)}));
  }
  void prepare(Device& /*device*/, Fit& /*fit*/) override {}
  void describe(Json& run) const override {
    run["pending"]["glimpse_columns"] = columns_;
    run["pending"][name_] = {{"first_sample", stream().clock.nearest(range_.begin, Clock())},
                             {"rate_hz", stream().rate_hz}};
  }

  void run(Device& device, const Work& work) override {
    const Range rows = work.range.within(range_);
    if (rows.empty()) return;
    const std::vector<int> channel_of = stream().channel_of_column();
    for (int64_t first = rows.begin; first < rows.end; first += kPieceRows) {
      const int stride = work.in.shape.stride;
      const int64_t count = std::min(kPieceRows, rows.end - first);
      const std::vector<float> values =
          device.download<float>(work.in.buffer, count * stride, work.in.at(first).offset);
      for (int64_t t = 0; t < count; ++t) {
        for (const int column : columns_) tape_->append_one(values[t * stride + channel_of[column]]);
      }
    }
  }

 private:
  static constexpr int64_t kPieceRows = 1024;

  std::string name_;
  Range range_;
  std::vector<int> columns_;
  Tape* tape_ = nullptr;
};

Glimpse* attach(Chain& chain, const std::string& name, int input) {
  auto glimpse = std::make_unique<Glimpse>(chain.stream(input), name);
  Glimpse* attached = glimpse.get();
  chain.step = "report";
  chain.attach(std::move(glimpse), name, input);
  return attached;
}

Range longest_without_gap(const Stream& input, const RecordingInfo& recording) {
  Range longest;
  for (const Range stretch : without(Range{0, input.samples}.shifted(input.clock.first), recording.gaps)) {
    if (stretch.size() > longest.size()) longest = stretch.shifted(-input.clock.first);
  }
  return longest;
}

}  // namespace

void with_glimpses(Chain& chain, const std::function<void()>& add_steps) {
  constexpr double kValues = 500'000;
  if (chain.stream().channels.empty()) return add_steps();
  // First, so that it runs before any stage changes the signal where it lies.
  Glimpse* raw = attach(chain, "raw", 0);
  add_steps();
  Glimpse* cleaned = attach(chain, "cleaned", chain.shown);

  // With spikes, the report picks the busiest channels and moment, and on few channels it needs longer to
  // find one.
  const Stream& stream = cleaned->stream();
  std::vector<int> all = stream.columns();
  std::sort(all.begin(), all.end());
  all.erase(std::unique(all.begin(), all.end()), all.end());
  std::vector<int> columns;
  const size_t count = chain.has_spikes ? all.size() : std::min<size_t>(all.size(), kShownChannels);
  for (size_t i = 0; i < count; ++i) columns.push_back(all[(2 * i + 1) * all.size() / (2 * count)]);
  const double rows =
      std::max<double>(kShownSamples, chain.has_spikes ? kValues / static_cast<double>(count) : 0);
  const Stream& input = raw->stream();
  const int64_t samples =
      std::max<int64_t>(2, std::llround(std::min(rows / stream.rate_hz, 1.0) * input.rate_hz));
  const Range stretch = longest_without_gap(input, chain.recording);
  const Range range =
      Range{0, samples}.shifted(stretch.begin + std::max<int64_t>(0, (stretch.size() - samples) / 2));
  raw->choose(range, columns);
  cleaned->choose(chain.share(chain.shown, range), columns);
}

}  // namespace dspk
