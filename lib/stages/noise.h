// Noise levels: the median absolute value / 0.6745, which spikes barely move.
#pragma once

#include "stages/stage.h"

namespace dspk {

/// Rows spread evenly over a fit's pieces: enough for a noise level within about 1%.
struct NoiseSample {
  Block block;
  Range range;

  static NoiseSample take(Device& device, Fit& fit, const Shape& shape);
  /// The most rows that a sample has.
  static int64_t most_rows(const Shape& shape);

  /// For each channel.
  std::vector<float> levels(Device& device) const;
};

/// What turns each channel into noise units: 1 / noise, or 0 for a silent channel.
std::vector<float> reciprocals(std::vector<float> noise);

}  // namespace dspk
