#include "pipeline/source.h"

#include "base/stopwatch.h"
#include "io/npy.h"

namespace dspk {
namespace {

Stream signal_stream(const RecordingInfo& info, Range selection) {
  Stream stream{.file_columns = static_cast<int>(info.columns.size()),
                .rate_hz = info.sample_rate_hz,
                .samples = selection.size(),
                .clock = {.first = selection.begin},
                .last_file_sample = selection.end - 1};
  for (const Range gap : info.gaps) {
    if (!gap.within(selection).empty()) stream.file_gaps.push_back(gap.within(selection));
  }
  for (int i = 0; i < stream.file_columns; ++i) {
    const Column& column = info.columns[i];
    if (column.role != Role::signal) continue;
    stream.channels.push_back(
        {i, column.site, column.sample_shift, info.dtype.is_integer() ? std::abs(column.gain_uv) : 0});
  }
  if (stream.channels.empty())
    throw Error(Blame::recording, "{}: no column holds signal", info.path.string());
  return stream;
}

}  // namespace

Source::Source(const Recording& recording, Range selection, int threads)
    : Stage(signal_stream(recording.info(), selection)), recording_(recording), threads_(threads) {}

std::string Source::summary() const {
  const RecordingInfo& info = recording_.info();
  return fmt::format("{}, {}, samples {} to {}", info.dtype.name, Json(info.layout).get<std::string>(),
                     stream().clock.first, stream().last_file_sample);
}

int64_t Source::own_bytes(const Tuning& /*tuning*/, int64_t rows) const {
  return StagingRing::kSlots * rows * recording_.info().frame_bytes() + recording_.cache_bytes();
}

void Source::open(ResultFolder& folder) {
  if (!stream().file_gaps.empty()) write_npy(folder.create("blanked.npy"), kInt64, stream().file_gaps, {2});
}

void Source::expect(std::vector<Range> ranges) const {
  for (Range& range : ranges) range = range.shifted(stream().clock.first);
  recording_.expect(merged(std::move(ranges)));
}

void Source::prepare(Device& device, Fit& /*fit*/) {
  const RecordingInfo& info = recording_.info();
  std::vector<Unpacker::Source> sources;
  for (const int column : stream().columns()) {
    sources.push_back({column, info.columns[column].gain_uv, info.columns[column].offset_uv});
  }
  unpacker_ = std::make_unique<Unpacker>(device, info.dtype, sources, !info.dtype.is_integer());
}

void Source::start(const Device& device, Range range, int64_t step, int64_t anchor) {
  unrequested_ = range;
  step_ = step;
  anchor_ = anchor;
  for (int slot = 0; slot < StagingRing::kSlots; ++slot) request(device);
}

void Source::run(Device& device, const Work& work) {
  const RecordingInfo& info = recording_.info();
  StagingRing::Slot& slot = ring_[turn_];
  const Stopwatch waiting;
  slot.wait();
  waited_seconds_ += waiting.seconds();

  const Steps steps = Steps::dense(info.layout, work.rows(), stream().file_columns);
  if (const auto bad = unpacker_->run(device, {slot.staging->buffer(), 0}, steps, work.out, work.range)) {
    throw Error(Blame::recording,
                "{}: sample {} of channel {} is {}, which is not a finite voltage; check the dtype, or leave "
                "the stretch "
                "out with start_s and end_s",
                info.path.string(), stream().clock.first + bad->sample,
                stream().channels[bad->channel].column, bad->value);
  }
  last_unpacked_ = device.marker();
  requested_.pop_front();
  ++turn_;
  request(device);
}

void Source::request(const Device& device) {
  if (unrequested_.empty()) return;
  const int64_t end = anchor_ + round_up(unrequested_.begin + 1 - anchor_, step_);
  const Range range = unrequested_.within({unrequested_.begin, end});
  unrequested_.begin = range.end;

  const int64_t frame_bytes = recording_.info().frame_bytes();
  StagingRing::Slot& slot = ring_.claim(device, turn_ + std::ssize(requested_), step_ * frame_bytes);
  requested_.push_back(range);
  slot.task = std::async(device.transfer_policy(), [this, staging = slot.staging.get(),
                                                    unused = last_unpacked_, range, frame_bytes] {
    if (unused() != nullptr) unused.wait();
    staging->fill(range.size() * frame_bytes, [&](std::span<std::byte> bytes) { read(range, bytes); });
  });
}

// One thread copies cached files at about 5 GB/s, and a GPU takes several times that.
void Source::read(Range range, std::span<std::byte> bytes) const {
  constexpr int64_t kBytesPerThread = 8 << 20;
  const Range whole = range.shifted(stream().clock.first);
  const int64_t parts =
      std::clamp<int64_t>(std::ssize(bytes) / kBytesPerThread, 1, ceil_div(threads_, StagingRing::kSlots));
  const auto read_part = [&](int64_t i) {
    recording_.read({whole.begin + whole.size() * i / parts, whole.begin + whole.size() * (i + 1) / parts},
                    whole, bytes);
  };
  std::vector<std::future<void>> others;
  for (int64_t i = 1; i < parts; ++i) others.push_back(std::async(std::launch::async, read_part, i));
  read_part(0);
  for (std::future<void>& other : others) other.get();
}

}  // namespace dspk
