#pragma once

#include <algorithm>
#include <cstdint>

namespace dspk {

/// How the one set of kernels is shaped for a kind of device. No tuning changes a result's bits.
struct Tuning {
  int vector_width;     ///< Adjacent channels in a work-item.
  int rows;             ///< Samples in a work-item.
  int sums;             ///< That a work-item keeps in registers.
  int group_size;       ///< Work-items in a work-group.
  int long_group_size;  ///< The same for work-items that are few and long, which must still reach every core.
  int64_t chunk_values;  ///< Samples × channels in a chunk, unless the user says otherwise.
  bool shares_memory;    ///< Whether the device computes on the host's memory.
  bool overlaps = true;  ///< Whether other threads move data while it computes.

  /// Samples in a work-item that converts stored values. Down a stored column, it takes whole cache lines.
  int rows_each(bool is_time_major) const { return is_time_major ? rows : 32; }

  /// Explicit vectors, and chunks that stay in the cache.
  static constexpr Tuning cpu(int vector_width, int cores) {
    const int64_t chunk = int64_t{std::max(cores, 4)} * 500'000;
    return {vector_width, 8, 12, 32, 1, chunk, true};
  }
  /// Scalar work-items, and enough of them to hide the latency of memory.
  static constexpr Tuning gpu() { return {1, 8, 8, 128, 32, 27'000'000, false}; }
};

}  // namespace dspk
