#include "pipeline/source.h"

#include <cstring>

#include "base/parallel.h"
#include "base/stopwatch.h"

namespace dspk {
namespace {

std::vector<double> stored_columns(const RecordingInfo& info, const std::vector<int>& columns, int64_t rows,
                                   std::span<const std::byte> bytes) {
  std::vector<double> values;
  values.reserve(rows * columns.size());
  const Steps steps = Steps::dense(info.layout, rows, std::ssize(info.columns));
  with_type(info.dtype, [&]<class T>(T value) {
    for (const int column : columns) {
      for (int64_t t = 0; t < rows; ++t) {
        std::memcpy(&value, &bytes[(t * steps.row + column * steps.column) * sizeof(T)], sizeof(T));
        values.push_back(value);
      }
    }
  });
  return values;
}

}  // namespace

Stream signal_stream(const RecordingInfo& info, Range selection, const std::vector<int>& dropped) {
  Stream stream{.file_columns = static_cast<int>(info.columns.size()),
                .rate_hz = info.sample_rate_hz,
                .samples = selection.size(),
                .clock = {.first = selection.begin},
                .last_file_sample = selection.end - 1,
                .dropped = dropped};
  for (int i = 0; i < stream.file_columns; ++i) {
    const Column& column = info.columns[i];
    if (column.role != Role::signal || stream.was_dropped(i)) continue;
    stream.channels.push_back(
        {i, column.site, column.sample_shift, info.dtype.is_integer() ? std::abs(column.gain_uv) : 0});
  }
  return stream;
}

std::string Source::summary() const {
  const RecordingInfo& info = recording_.info();
  return fmt::format("{}, {}, samples {} to {}", info.dtype.name, Json(info.layout).get<std::string>(),
                     stream().clock.first, stream().last_file_sample);
}

int64_t Source::own_bytes(const Tuning& /*tuning*/, int64_t rows) const {
  return StagingRing::kSlots * rows * recording_.info().frame_bytes() + recording_.cache_bytes();
}

void Source::expect(std::vector<Range> ranges) const {
  for (Range& range : ranges) range = range.shifted(stream().clock.first);
  recording_.expect(merged(std::move(ranges)));
}

void Source::prepare(Device& device, Fit& /*fit*/) {
  if (stream().channels.empty()) return;
  const RecordingInfo& info = recording_.info();
  std::vector<Unpacker::Source> sources;
  for (const int column : stream().columns()) {
    sources.push_back({column, info.columns[column].gain_uv, info.columns[column].offset_uv});
  }
  unpacker_ = std::make_unique<Unpacker>(device, info.dtype, sources,
                                         !info.dtype.is_integer() && reading_.refuses_non_finite);
}

void Source::start(const Device& device, Range range, int64_t step, int64_t anchor) {
  unrequested_ = range;
  step_ = step;
  most_rows_ = std::min(step, std::max(range.size(), 2 * kTile));
  anchor_ = anchor;
  for (int slot = 0; slot < StagingRing::kSlots; ++slot) request(device);
}

int64_t Source::wait_for_next() {
  const Stopwatch waiting;
  ring_[turn_].wait();
  waited_seconds_ += waiting.seconds();
  return std::min(stream().samples, recording_.known_samples().value_or(INT64_MAX) - stream().clock.first);
}

void Source::run(Device& device, const Work& work) {
  if (unpacker_) unpack(device, ring_[turn_].staging->buffer(), work);
  reading_.tapped_range = requested_.front();
  reading_.tapped = std::move(tapped_.at(turn_ % StagingRing::kSlots));
  for (const Range gap : recording_.info().gaps) {
    const Range here = gap.shifted(-stream().clock.first).within(work.range);
    if (!here.empty()) work.found_damage.push_back(here);
  }
  last_unpacked_ = device.marker();
  requested_.pop_front();
  ++turn_;
  request(device);
}

void Source::unpack(Device& device, const cl::Buffer& stored, const Work& work) {
  const RecordingInfo& info = recording_.info();
  const Steps steps = Steps::dense(info.layout, work.rows(), stream().file_columns);
  if (const auto bad = unpacker_->run(device, {stored, 0}, steps, work.out, work.range)) {
    throw Error(Blame::recording,
                "{}: sample {} of channel {} is {}, which is not a finite voltage; check the dtype, or begin "
                "the chain with the step blank",
                info.path.string(), stream().clock.first + bad->sample,
                stream().channels[bad->channel].column, bad->value);
  }
}

void Source::request(const Device& device) {
  if (unrequested_.empty()) return;
  const int64_t end = anchor_ + round_up(unrequested_.begin + 1 - anchor_, step_);
  const Range range = unrequested_.within({unrequested_.begin, end});
  unrequested_.begin = range.end;

  const int64_t turn = turn_ + std::ssize(requested_);
  requested_.push_back(range);
  if (stream().channels.empty() && reading_.tapped_columns.empty() && !recording_.info().is_pipe()) return;
  StagingRing::Slot& slot = ring_.claim(device, turn, most_rows_ * recording_.info().frame_bytes());
  slot.task = std::async(device.transfer_policy(),
                         [this, staging = slot.staging.get(), unused = last_unpacked_, range, turn] {
                           if (unused() != nullptr) unused.wait();
                           const RecordingInfo& info = recording_.info();
                           staging->fill(range.size() * info.frame_bytes(), [&](std::span<std::byte> bytes) {
                             read(range, bytes);
                             tapped_.at(turn % StagingRing::kSlots) =
                                 stored_columns(info, reading_.tapped_columns, range.size(), bytes);
                           });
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
  in_parallel(parts, parts, read_part);
}

}  // namespace dspk
