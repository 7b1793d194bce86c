#pragma once

#include "dsp/neighbours.h"
#include "stages/block.h"

namespace dspk {

/// Which way the spikes that are looked for point. The values are the kernels' SIGN.
enum class Sign { neg = -1, both = 0, pos = 1 };

/// For each vector of channels, the channels that are a neighbour of any of them.
Neighbours neighbours_by_vector(const Neighbours& neighbours, const Shape& shape);

/// Weighted sums over neighbouring channels.
class Mixer {
 public:
  /// Adds `bias`, which may be empty. Of several sets of weights, keeps the sum that goes furthest towards
  /// `sign`.
  Mixer(Device& device, const Neighbours& neighbours, const std::vector<Weights>& sets,
        const std::vector<float>& bias, Sign sign = Sign::both);

  void run(Device& device, const Block& in, const Block& out, Range range);

 private:
  int outputs_;
  cl::Kernel kernel_;
  cl::Buffer starts_, sources_, weights_, bias_;
};

}  // namespace dspk
