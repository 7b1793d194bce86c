#include "io/formats/format.h"

#include "base/text.h"

namespace dspk {

const Format& format_of(const std::filesystem::path& file) {
  for (const Format* format : {&spikeglx_format(), &mtscomp_format(), &openephys_format(), &intan_format(),
                               &nwb_format(), &npy_format()}) {
    if (format->claims(file)) return *format;
  }
  return raw_format();
}

bool is_named(const std::optional<std::string>& stream, const std::string& wanted) {
  const std::string name = folded(stream.value_or(""));
  const std::string end = folded(wanted);
  return name == end || name.ends_with('.' + end) || name.ends_with('-' + end) || name.ends_with('/' + end);
}

size_t chosen_stream(const Opening& opening, const std::vector<std::string>& streams) {
  const auto wanted = opening.input.find<std::string>("stream");
  std::vector<size_t> matches;
  for (size_t i = 0; i < streams.size(); ++i) {
    if (streams[i] == wanted) return i;
    if (!wanted || is_named(streams[i], *wanted)) matches.push_back(i);
  }
  if (streams.empty()) file_place(opening.path).fail("holds no continuous recording");
  if (matches.size() != 1) {
    file_place(opening.path)
        .fail("choose a stream with --set input.stream= one of: {}", fmt::join(streams, ", "));
  }
  return matches[0];
}

void check_metadata(const RecordingInfo& info) {
  const Place place = file_place(info.metadata_files.empty() ? info.path : info.metadata_files.front());
  if (info.columns.empty() || info.columns.size() > kMaxChannels) {
    place.fail("has {} channels; expected 1 to the limit of {}", info.columns.size(), kMaxChannels);
  }
  if (!(info.sample_rate_hz >= kMinRateHz && info.sample_rate_hz <= kMaxRateHz))
    place.fail("has a sample rate of {} Hz", info.sample_rate_hz);
  for (const Column& column : info.columns) {
    const double gain = std::abs(column.gain_uv);
    if (!(gain >= kMinGainUv && gain <= kMaxGainUv && std::abs(column.offset_uv) <= kMaxOffsetUv &&
          std::abs(column.sample_shift) <= kMaxSampleShift)) {
      place.fail("gives channel {} a gain of {} µV, an offset of {} µV and a delay of {} samples",
                 &column - info.columns.data(), column.gain_uv, column.offset_uv, column.sample_shift);
    }
  }
}

std::vector<Jump> find_jumps(int64_t count, const std::function<int64_t(int64_t)>& timestamp) {
  std::vector<Jump> jumps;
  const std::function<void(int64_t, int64_t)> look_between = [&](int64_t first, int64_t last) {
    // Unsigned, so that nonsense in the file wraps and does not overflow.
    const auto missing =
        static_cast<int64_t>(static_cast<uint64_t>(timestamp(last)) - timestamp(first) - (last - first));
    if (missing == 0 || jumps.size() == kMaxJumps) return;
    if (last == first + 1) return jumps.push_back({last, missing});
    look_between(first, (first + last) / 2);
    look_between((first + last) / 2, last);
  };
  constexpr int64_t kStretches = 64;
  for (int64_t i = 0; i < kStretches && count > 1; ++i) {
    look_between((count - 1) * i / kStretches, (count - 1) * (i + 1) / kStretches);
  }
  return jumps;
}

}  // namespace dspk
