#pragma once

#include "stages/mixer.h"
#include "stages/stream.h"

namespace dspk {

/// A value at a row, counted from some sample, and a channel. The kernels' Peak and Point.
struct Point {
  int32_t row;
  int32_t channel;
  float value;
};

struct PeakRule {
  Sign sign = Sign::neg;
  double threshold = 0;
  int exclusion = 0;  ///< Samples, to either side.
  Neighbours neighbours;
};

/// Finds the points above a threshold that are the largest within the exclusion time and among their
/// neighbours.
class PeakFinder {
 public:
  /// `scales` turn each channel into noise units.
  PeakFinder(Device& device, const Stream& stream, const PeakRule& rule, const std::vector<float>& scales);

  /// All the peaks in `range`, by row and then channel. `in` also covers the exclusion time around it.
  std::vector<Point> find(Device& device, const Block& in, Range range);

 private:
  float threshold_;
  int exclusion_;
  int reach_;
  cl::Kernel kernel_;
  cl::Buffer scales_, neighbours_, columns_;
  int capacity_ = 4096;
  Scratch peaks_;
};

}  // namespace dspk
