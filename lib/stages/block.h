// Rows of a signal on the device, laid out as cl/common.cl describes.
#pragma once

#include <bit>

#include "base/range.h"
#include "ocl/device.h"

namespace dspk {

/// Rows that every signal buffer has beyond those in use.
constexpr int64_t spare_rows(int stride) { return std::max(32, 256 / stride); }

struct Shape {
  int channels = 0;
  int stride = 0;  ///< Floats from one row to the next.
  int vector_width = 0;
  int width = 0;  ///< The channels, padded to whole vectors.

  Shape() = default;
  Shape(int channel_count, const Tuning& tuning)
      : channels(channel_count),
        stride(stride_for(channel_count)),
        vector_width(std::min(tuning.vector_width, stride)),
        width(static_cast<int>(round_up(channels, vector_width))) {}

  /// The same on every device. Strides of many cache lines are made odd, or a column would fall in few cache
  /// sets.
  static int stride_for(int channels) {
    constexpr int kLine = 16;
    if (channels <= kLine) return static_cast<int>(std::bit_ceil(static_cast<unsigned>(channels)));
    const auto lines = static_cast<int>(ceil_div(channels, kLine));
    return (lines >= 8 ? lines | 1 : lines) * kLine;
  }

  /// How many stretches of its rows fit side by side in one of the device's vectors.
  int folds(const Tuning& tuning) const { return tuning.vector_width / vector_width; }

  int64_t bytes(int64_t rows) const { return rows * stride * int64_t{sizeof(float)}; }
  /// Work-items for `rows` rows, where each takes `rows_each` rows of one vector.
  int64_t items(int64_t rows, int64_t rows_each) const {
    return ceil_div(rows, rows_each) * (width / vector_width);
  }

  /// One value for each channel, padded for a kernel to load as vectors.
  template <class T>
  std::vector<T> padded(std::vector<T> values) const {
    values.resize(width);
    return values;
  }
};

// NOLINTNEXTLINE(bugprone-exception-escape): as the bindings move a buffer, a failed release could throw.
struct Block {
  cl::Buffer buffer;
  Shape shape;
  int64_t first = 0;  ///< The sample in the buffer's row 0.

  Pointer at(int64_t sample) const { return {buffer, (sample - first) * shape.stride}; }

  /// Zeroed, so that padding and spare rows never hold a NaN or a denormal.
  static Block allocate(Device& device, const Shape& shape, int64_t rows) {
    const int64_t bytes = shape.bytes(rows + spare_rows(shape.stride));
    Block block{device.allocate(bytes), shape};
    device.fill(block.buffer, 0, bytes);
    return block;
  }

  /// Waits for the device.
  std::vector<float> row(Device& device, int64_t sample) const {
    return device.download<float>(buffer, shape.width, at(sample).offset);
  }
};

}  // namespace dspk
