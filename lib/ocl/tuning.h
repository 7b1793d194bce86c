#pragma once

#include <cstdint>

namespace dspk {

/// How the one set of kernels is shaped for a kind of device. No tuning changes a result's bits, apart from
/// the order of the sums in a fit.
struct Tuning {
  int vector_width;      ///< Adjacent channels in a work-item.
  int rows;              ///< Samples in a work-item.
  int group_size;        ///< Work-items in a work-group.
  int64_t chunk_values;  ///< Samples × channels in a chunk, unless the user says otherwise.
  bool shares_memory;    ///< Whether the device computes on the host's memory.

  /// Explicit vectors, and chunks that stay in the cache.
  static constexpr Tuning cpu(int vector_width, int cores) {
    return {vector_width, 8, 1, int64_t{cores} * 1'000'000, true};
  }
  /// Scalar work-items, and enough of them to hide the latency of memory.
  static constexpr Tuning gpu() { return {1, 8, 128, 27'000'000, false}; }
};

}  // namespace dspk
