#include "io/second_look.h"

#include <cmath>
#include <cstring>

namespace dspk {
namespace {

constexpr int64_t kValues = 1 << 16;
constexpr int64_t kLeastValues = 1 << 13;
constexpr int64_t kSpacing = 31;  // A prime, so that the values compared come from all columns.

std::vector<float> first_values(const Recording& recording) {
  const RecordingInfo& info = recording.info();
  const Range frames{0, std::min(info.samples.value_or(0), kValues / std::ssize(info.columns))};
  std::vector<std::byte> bytes(frames.size() * info.frame_bytes());
  recording.read(frames, frames, bytes);
  std::vector<float> values(bytes.size() / info.dtype.bytes);
  with_type(info.dtype, [&]<class T>(T value) {
    for (size_t i = 0; i < values.size(); ++i) {
      std::memcpy(&value, &bytes[i * sizeof(T)], sizeof(T));
      values[i] = static_cast<float>(value);
    }
  });
  return values;
}

/// The share of a signal column's steps that cross over half of the type's range.
double wrapping_share(const std::vector<float>& values, const RecordingInfo& info) {
  const size_t columns = info.columns.size();
  const float half = std::ldexp(1.0F, 8 * info.dtype.bytes - 1);
  int64_t leaps = 0;
  for (size_t i = columns; i < values.size(); ++i)
    leaps +=
        std::abs(values[i] - values[i - columns]) > half && info.columns[i % columns].role == Role::signal
            ? 1
            : 0;
  return static_cast<double>(leaps) / static_cast<double>(values.size());
}

/// A value is most like the next one of its own channel, and much less like those beside that.
std::optional<int64_t> likelier_columns(const std::vector<float>& values, int64_t given) {
  constexpr int64_t kUsualMost = 400;
  const int64_t most = std::min(std::max(2 * given + 2, kUsualMost), std::ssize(values) / 2);
  if (given >= most) return std::nullopt;
  std::vector<float> unlikeness(most + 1);
  for (int64_t i = 0; i + most < std::ssize(values); i += kSpacing) {
    for (int64_t lag = 1; lag <= most; ++lag) unlikeness[lag] += std::abs(values[i + lag] - values[i]);
  }
  const float least = *std::min_element(unlikeness.begin() + 1, unlikeness.end());
  for (int64_t lag = 2; lag < most; ++lag) {
    const float own = unlikeness[lag];
    if (own <= 1.05F * least && own < 0.9F * unlikeness[given] &&
        own < 0.7F * std::min(unlikeness[lag - 1], unlikeness[lag + 1]))
      return lag;
  }
  return std::nullopt;
}

}  // namespace

void doubt_description(const Recording& recording, Warnings& warnings) {
  constexpr double kTellingShare = 0.002;
  const RecordingInfo& info = recording.info();
  if (info.samples.value_or(0) * std::ssize(info.columns) < kLeastValues) return;
  const std::vector<float> values = first_values(recording);
  if (info.dtype.is_integer() && wrapping_share(values, info) > kTellingShare) {
    warnings.add(
        "{}: its samples often leap over half the range of {}; check input.dtype, and whether it is signed",
        info.path.string(), info.dtype.name);
  } else if (const std::optional<int64_t> columns = likelier_columns(values, std::ssize(info.columns))) {
    warnings.add("{}: its samples look like frames of {} columns, not {}; check input.channels",
                 info.path.string(), *columns, info.columns.size());
  }
}

}  // namespace dspk
