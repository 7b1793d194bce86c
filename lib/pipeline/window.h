#pragma once

#include "stages/block.h"
#include "stages/edge.h"

namespace dspk {

/// The part of a stage's output that is on the device. It slides along the stream, keeping the rows that a
/// later stage still needs, so that margins are not computed twice.
class Window {
 public:
  /// Memory is taken at the first hold(), and grows if `capacity` rows prove too few.
  Window(const Shape& shape, int64_t capacity) : capacity_(capacity) { block_.shape = shape; }

  const Block& block() const { return block_; }

  /// Makes the samples in `wanted` addressable. Those in `kept`, which is a part of it, keep their values.
  void hold(Device& device, Range wanted, Range kept);

  /// Fills the samples of `range` that lie beyond the ends of a stream of `samples`.
  void extend(Device& device, Range range, int64_t samples, Edge edge);

 private:
  int64_t capacity_;
  Block block_;
  cl::Kernel copy_, extend_;
};

}  // namespace dspk
