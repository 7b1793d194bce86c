#include "stages/stream.h"

#include <cmath>
#include <numeric>

namespace dspk {

std::optional<Clock> Clock::resampled(Ratio ratio, int64_t phase) const {
  const int64_t new_offset = (offset + phase * step) * ratio.up;
  const int64_t common = std::gcd(new_offset, std::gcd(step * ratio.down, unit * ratio.up));
  const Clock clock{first, new_offset / common, step * ratio.down / common, unit * ratio.up / common};
  constexpr int64_t kLimit = int64_t{1} << 31;
  if (std::max({clock.offset, clock.step, clock.unit}) > kLimit) return std::nullopt;
  return clock;
}

int64_t Clock::nearest(int64_t sample, const Clock& other) const {
  if (offset == other.offset && step == other.step && unit == other.unit && first == other.first)
    return sample;
  __extension__ using Wide = __int128;
  const Wide position = Wide{first - other.first} * unit + offset + Wide{sample} * step;
  const Wide numerator = position * other.unit - Wide{other.offset} * unit;
  const Wide denominator = Wide{unit} * other.step;
  return static_cast<int64_t>(floor_div(2 * numerator + denominator, 2 * denominator));
}

int Stream::samples_in(double milliseconds) const {
  return static_cast<int>(std::min(std::round(milliseconds * rate_hz / 1000), 1e9));
}

Range Stream::on_clock_of(const Stream& other, Range range) const {
  return {clock.nearest(range.begin, other.clock), clock.nearest(range.end - 1, other.clock) + 1};
}

std::vector<Site> Stream::sites() const {
  std::vector<Site> result;
  for (const Channel& channel : channels) result.push_back(channel.site);
  return result;
}

std::vector<int> Stream::columns() const {
  std::vector<int> result;
  for (const Channel& channel : channels) result.push_back(channel.column);
  return result;
}

std::vector<std::vector<int>> Stream::as_columns(std::vector<std::vector<int>> lists) const {
  for (std::vector<int>& list : lists) {
    for (int& channel : list) channel = channels[channel].column;
  }
  return lists;
}

std::vector<std::vector<int>> Stream::by_column(const std::vector<std::vector<int>>& lists) const {
  std::vector<std::vector<int>> result;
  for (const int channel : channel_of_column())
    result.push_back(channel < 0 ? std::vector<int>() : lists[channel]);
  return result;
}

std::vector<int> Stream::channel_of_column() const {
  std::vector<int> result(file_columns, -1);
  for (int channel = size() - 1; channel >= 0; --channel) result[channels[channel].column] = channel;
  return result;
}

void Stream::attenuate(const std::vector<double>& taps) {
  double largest_gain = 0;
  for (const double tap : taps) largest_gain += std::abs(tap);
  for (Channel& channel : channels) channel.count_uv *= std::min(largest_gain, 1.0);
}

}  // namespace dspk
