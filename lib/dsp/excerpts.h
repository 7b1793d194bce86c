// Short stretches of a signal in host memory, and measures of them that spikes and damage barely move.
#pragma once

#include <span>
#include <vector>

namespace dspk {

struct Excerpts {
  double rate_hz = 0;
  std::vector<std::vector<float>> channels;  ///< Each has its stretches end to end.
  std::vector<size_t> ends;                  ///< Of the stretches.

  /// One channel's stretches.
  std::vector<std::span<const float>> stretches(int channel) const;
  /// x[t] - x[t - lag] within each stretch, end to end.
  std::vector<float> changes(int channel, int lag) const;
  /// Each stretch less its own mean, end to end.
  std::vector<float> centred(int channel) const;
};

/// The samples in 0.2 ms, and at least one. Changes over this lag keep the band of spikes, and lose offsets
/// and LFP.
int fast_lag(double rate_hz);

/// For each short block of `values`, the standard deviation that its mean magnitude implies.
std::vector<float> block_levels(const std::vector<float>& values);

}  // namespace dspk
