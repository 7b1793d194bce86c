#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <numeric>
#include <vector>

namespace dspk {

/// A stable sort by time_of(item), and at equal times by `before`. For events that are spread over time it is
/// several times as quick as a general one: it deals them into short stretches first.
template <class T, class TimeOf, class Before>
void sort_by_time(std::vector<T>& items, TimeOf time_of, Before before) {
  if (items.empty()) return;
  const auto time = [&](const T& item) -> int64_t { return std::invoke(time_of, item); };
  int64_t first = INT64_MAX;
  int64_t last = INT64_MIN;
  for (const T& item : items) {
    first = std::min(first, time(item));
    last = std::max(last, time(item));
  }
  const auto shift = std::bit_width(static_cast<uint64_t>(last - first) / (4 * items.size()));
  const auto bucket = [&](const T& item) { return (time(item) - first) >> shift; };
  std::vector<uint32_t> starts(((last - first) >> shift) + 2);
  for (const T& item : items) ++starts[bucket(item) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<T> dealt(items.size());
  for (const T& item : items) dealt[starts[bucket(item)]++] = item;

  const auto goes_before = [&](const T& a, const T& b) {
    return time(a) < time(b) || (time(a) == time(b) && before(a, b));
  };
  for (size_t i = 0; i < dealt.size(); ++i) {
    size_t place = i;
    for (; place > 0 && goes_before(dealt[i], items[place - 1]); --place) items[place] = items[place - 1];
    items[place] = dealt[i];
  }
}

}  // namespace dspk
