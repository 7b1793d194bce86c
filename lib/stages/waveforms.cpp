#include "base/text.h"
#include "stages/cutter.h"
#include "stages/sample_writer.h"
#include "stages/steps.h"

namespace dspk {
namespace {

constexpr int64_t kMaxValues = int64_t{1} << 24;  // In one waveform.

class Waveforms : public SampleWriter {
 public:
  /// `by_column` lists the channels to cut for a spike on each column of the file.
  Waveforms(Stream stream, Neighbours by_column, int before, int samples, const Storage& storage)
      : SampleWriter(std::move(stream), kWaveforms, storage),
        by_column_(std::move(by_column)),
        reach_(widest(by_column_)),
        before_(before),
        samples_(samples) {}

  std::string summary() const override {
    return fmt::format("writes waveforms.npy: {} samples on {} channels, {} a spike", samples_, reach_,
                       size_text(static_cast<double>(values_each() * storage().dtype.bytes)));
  }
  Range needs(Range out) const override { return {out.begin - before_, out.end - before_ + samples_}; }
  int64_t own_bytes(const Tuning& tuning, int64_t rows) const override {
    return (StagingRing::kSlots + 1) * batch_size(shape(tuning), rows) * values_each() *
           int64_t{sizeof(float)};
  }

  void open(ResultFolder& folder, int64_t samples) override {
    SampleWriter::open(folder, samples);
    tape_ = add_tape(folder, file(), array_of(storage().dtype, {samples_, reach_}));
    folder.write("waveform_channels.npy",
                 npy_bytes({kInt32, {reach_}}, padded(stream().as_columns(by_column_), reach_, -1)));
  }

  void prepare(Device& device, Fit& fit) override {
    cutter_ = std::make_unique<Cutter>(device, by_column_);
    if (storage().dtype.is_integer()) prepare_packer(device, fit, device.tuning().vector_width);
  }

  void run(Device& device, const Work& work) override {
    const auto batch = static_cast<size_t>(batch_size(work.in.shape, work.rows()));
    for (size_t first = 0; first < work.spikes.size(); first += batch) {
      std::vector<Cutter::Start> starts;
      for (const Spike& spike : work.spikes.subspan(first, std::min(batch, work.spikes.size() - first))) {
        starts.push_back({static_cast<int32_t>(spike.sample - before_ - work.range.begin), spike.column});
      }
      const int64_t bytes = std::ssize(starts) * values_each() * storage().dtype.bytes;
      send(
          device, bytes, [&](const cl::Buffer& out) { cut(device, work, starts, out); }, tape_);
    }
  }

 private:
  int64_t values_each() const { return int64_t{samples_} * reach_; }

  /// Spikes cut at a time, so that memory follows the chunk and not the spike rate.
  int64_t batch_size(const Shape& shape, int64_t rows) const {
    return ceil_div(std::max(rows, kTile) * shape.stride / 4, values_each());
  }

  void cut(Device& device, const Work& work, const std::vector<Cutter::Start>& starts,
           const cl::Buffer& out) {
    if (!storage().dtype.is_integer())
      return cutter_->cut(device, work.in, work.range.begin, starts, samples_, out);
    const auto values = static_cast<int>(values_each());
    const int64_t floats = std::ssize(starts) * values + device.tuning().vector_width;
    const cl::Buffer& unrounded = unrounded_.at_least(device, floats * int64_t{sizeof(float)});
    cutter_->cut(device, work.in, work.range.begin, starts, samples_, unrounded);
    packer().run({unrounded, 0}, static_cast<int>(starts.size()), values, values, Layout::time_major, out);
  }

  Neighbours by_column_;
  int reach_;
  int before_;
  int samples_;

  std::unique_ptr<Cutter> cutter_;

  Scratch unrounded_;
  Tape* tape_ = nullptr;
};

void add(Settings& settings, Chain& chain) {
  const Stream stream = chain.stream(chain.line.microvolts);
  const std::vector<int> channel_of = stream.channel_of_column();
  for (const int column : chain.stream(chain.nodes[chain.line.spikes].spike_input).columns()) {
    if (channel_of[column] < 0) {
      settings.place().fail("a step after detect leaves out channel {}, so its spikes would have no waveform",
                            column);
    }
  }
  Neighbours by_column = stream.by_column(chain.neighbours(stream, settings.get<double>("radius_um")));

  const int before = stream.samples_in(settings.get<double>("before_ms"));
  const int samples = before + std::max(1, stream.samples_in(settings.get<double>("after_ms")));
  if (int64_t{samples} * widest(by_column) > kMaxValues) {
    settings.unsuited("op").fail(
        "a waveform would have more than the limit of {} values; shorten or narrow it", kMaxValues);
  }
  chain.attach(std::make_unique<Waveforms>(stream, std::move(by_column), before, samples,
                                           Storage::from(settings, stream)),
               "", chain.line.microvolts, chain.line.spikes);
}

}  // namespace

Step waveforms_step() {
  std::vector<Key> keys = {
      {"before_ms", type::number(0, 1000), "Time kept before the trough.", 0.5},
      {"after_ms", type::positive(1000), "Time kept from the trough on.", 1.5},
      {"radius_um", type::number(0, 1e9), "Channels this near to the spike's are kept.", 50}};
  for (const Key& key : Storage::keys()) keys.push_back(key);
  return {"waveforms", "Cuts each spike out of the last signal in µV, that is, before any `whiten`.", keys,
          add};
}

}  // namespace dspk
