// Noise levels: the median absolute value / 0.6745, which spikes barely move.
#pragma once

#include "stages/polyphase.h"
#include "stages/stage.h"

namespace dspk {

/// Rows spread evenly over a fit's pieces: enough for a noise level within about 1%.
// NOLINTNEXTLINE(bugprone-exception-escape): as for its Block.
struct NoiseSample {
  Block block;
  Range range;

  /// The most rows that a sample has.
  static int64_t most_rows(const Shape& shape);

  /// For each channel.
  std::vector<float> levels(Device& device) const;
};

/// Takes a NoiseSample from blocks that have `samples` rows together.
class NoiseSampler {
 public:
  NoiseSampler(Device& device, const Shape& shape, int64_t samples);
  void add(Device& device, Block block, Range range);
  const NoiseSample& sample() const { return sample_; }

 private:
  Polyphase picker_;
  NoiseSample sample_;
  int64_t seen_ = 0;
};

/// What turns each channel into noise units: 1 / noise, or 0 for a silent channel.
std::vector<float> reciprocals(std::vector<float> noise);

}  // namespace dspk
