#pragma once

#include "config/schema.h"
#include "config/settings.h"
#include "io/layout.h"
#include "stages/block.h"
#include "stages/stream.h"

namespace dspk {

/// How a step stores its samples: its keys `dtype` and `gain_uv`.
struct Storage {
  Dtype dtype = kFloat32;
  double gain_uv = 1;
  bool is_guessed =
      false;  ///< Whether the gain is the default for float input, which may not suit its scale.

  static std::vector<Key> keys();
  static Storage from(Settings& settings, const Stream& stream);
};

/// Turns rows of floats into stored samples, in either layout.
class Packer {
 public:
  Packer(Device& device, const Storage& storage, int vector_width);

  /// `in` has `rows` rows of `channels` values, `stride` apart, and a vector to spare after them.
  void run(const Pointer& in, int rows, int channels, int stride, Layout layout, const cl::Buffer& out);

  /// The number of values that did not fit, since the last call.
  int64_t take_clamped();

 private:
  /// Adds the device's count to the total.
  void collect();

  Device& device_;
  Storage storage_;
  int vector_width_;
  cl::Kernel kernel_;
  cl::Buffer counter_;
  int64_t uncollected_ = 0;  ///< Values packed since collect().
  int64_t clamped_ = 0;
};

}  // namespace dspk
