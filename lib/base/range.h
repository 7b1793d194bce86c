// Half-open ranges of samples, and the integer arithmetic around them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace dspk {

struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  bool empty() const { return end <= begin; }
  bool contains(int64_t sample) const { return begin <= sample && sample < end; }
  Range shifted(int64_t by) const { return {begin + by, end + by}; }
  Range widened(int64_t margin) const { return {begin - margin, end + margin}; }
  Range within(Range bounds) const { return {std::max(begin, bounds.begin), std::min(end, bounds.end)}; }
  /// The smallest range that covers both.
  Range with(Range other) const {
    if (empty() || other.empty()) return empty() ? other : *this;
    return {std::min(begin, other.begin), std::max(end, other.end)};
  }
};

/// Sorted, without the empty ones, and with those that touch made one.
inline std::vector<Range> merged(std::vector<Range> ranges) {
  std::erase_if(ranges, [](Range range) { return range.empty(); });
  std::sort(ranges.begin(), ranges.end(), [](Range a, Range b) { return a.begin < b.begin; });
  std::vector<Range> result;
  for (const Range range : ranges) {
    if (result.empty() || range.begin > result.back().end) result.push_back(range);
    result.back() = result.back().with(range);
  }
  return result;
}

/// What is left of `range` between `holes`, which are ascending and apart.
inline std::vector<Range> without(Range range, const std::vector<Range>& holes) {
  std::vector<Range> rest;
  for (const Range hole : holes) {
    rest.push_back(range.within({range.begin, hole.begin}));
    range.begin = std::max(range.begin, hole.end);
  }
  rest.push_back(range);
  return merged(rest);
}

/// The first of ascending `ranges` that ends after `sample`.
inline std::vector<Range>::const_iterator first_past(const std::vector<Range>& ranges, int64_t sample) {
  return std::partition_point(ranges.begin(), ranges.end(), [&](Range range) { return range.end <= sample; });
}

inline int64_t total_size(const std::vector<Range>& ranges) {
  int64_t sum = 0;
  for (const Range range : ranges) sum += range.size();
  return sum;
}

// All for a positive divisor, and a value of either sign.
template <class Integer>
constexpr Integer floor_div(Integer value, Integer divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}
constexpr int64_t ceil_div(int64_t value, int64_t divisor) { return -floor_div(-value, divisor); }
constexpr int64_t round_down(int64_t value, int64_t unit) { return floor_div(value, unit) * unit; }
constexpr int64_t round_up(int64_t value, int64_t unit) { return ceil_div(value, unit) * unit; }

}  // namespace dspk
