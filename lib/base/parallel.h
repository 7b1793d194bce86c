#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <future>
#include <vector>

namespace dspk {

/// Calls work(i) for each i below `count`, on up to `threads` threads, of which this is one. Rethrows what it
/// throws.
inline void in_parallel(int64_t count, int64_t threads, const std::function<void(int)>& work) {
  std::atomic<int> next = 0;
  const auto take_turns = [&] {
    for (int i = next++; i < count; i = next++) work(i);
  };
  std::vector<std::future<void>> others;
  for (int64_t i = 1; i < std::min(count, threads); ++i)
    others.push_back(std::async(std::launch::async, take_turns));
  take_turns();
  for (std::future<void>& other : others) other.get();
}

}  // namespace dspk
