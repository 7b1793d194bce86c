#pragma once

#include <optional>

#include "io/recording.h"
#include "stages/block.h"

namespace dspk {

/// Copies columns of stored samples, in any layout, to the channels of a Block, and scales them.
class Unpacker {
 public:
  struct Source {
    int column = 0;
    double gain = 1;
    double offset = 0;
  };
  struct BadValue {
    int64_t sample;
    int channel;
    float value;
  };

  /// Beyond this, a value counts as not finite, since sums of its square would not be.
  static constexpr float kLargestValue = 1e16F;

  /// With `checks`, run() looks for values that are not finite.
  Unpacker(Device& device, Dtype dtype, const std::vector<Source>& sources, bool checks);

  /// Fills `range` of `out`. Returns the first bad value, if it checks and finds one.
  std::optional<BadValue> run(Device& device, const Pointer& in, Steps steps, const Block& out, Range range);

 private:
  bool checks_;
  cl::Kernel kernel_;
  cl::Buffer columns_, adjacent_, zeros_, gains_, offsets_;
  Counter first_bad_;
};

}  // namespace dspk
