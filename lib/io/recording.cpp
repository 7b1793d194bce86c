#include "io/recording.h"

#include <cstring>

namespace dspk {

// Without its end, a channel-major file does not show where its columns start.
bool has_whole_frames(const RecordingInfo& info, int64_t bytes) {
  return info.layout == Layout::time_major && bytes >= info.frame_bytes();
}

void fail_on_broken_frame(const Place& place, const RecordingInfo& info, int64_t bytes, bool has_header) {
  const int64_t frames = bytes / info.frame_bytes();
  place.fail(
      "its {} bytes{} are not a whole number of {}-byte frames ({} channels of {}); {} bytes are left over. "
      "Either the channel count is wrong (is there a sync column?), or it was cut off{}",
      bytes, has_header ? " after the header" : "", info.frame_bytes(), info.columns.size(), info.dtype.name,
      bytes % info.frame_bytes(),
      has_whole_frames(info, bytes) ? fmt::format("; if so, --set input.end_s={} reads its whole frames",
                                                  static_cast<double>(frames) / info.sample_rate_hz)
                                    : "");
}

void copy_samples(const Strips& strips, Range part, std::span<const std::byte> from, Range from_range,
                  std::span<std::byte> to, Range to_range) {
  for (int64_t i = 0; i < strips.count && !part.empty(); ++i) {
    std::memcpy(&to[strips.offset(i, part.begin - to_range.begin, to_range.size())],
                &from[strips.offset(i, part.begin - from_range.begin, from_range.size())],
                part.size() * strips.sample_bytes);
  }
}

std::vector<Level> levels_in(std::span<const uint32_t> words, int64_t first, uint32_t mask) {
  std::vector<Level> levels;
  for (int64_t t = 0; t < std::ssize(words); ++t) {
    for (uint32_t news = t == 0 ? mask : mask & (words[t] ^ words[t - 1]); news != 0; news &= news - 1) {
      const int bit = std::countr_zero(news);
      levels.push_back({first + t, bit, (words[t] >> bit & 1) != 0});
    }
  }
  return levels;
}

}  // namespace dspk
