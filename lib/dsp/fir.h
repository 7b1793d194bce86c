// Designs the taps for resampling and for delays of a fraction of a sample.
#pragma once

#include <cstdint>
#include <vector>

namespace dspk {

struct Ratio {
  int64_t up = 1;
  int64_t down = 1;
};

/// The ratio with the smallest terms that is within one part in 10,000 of `value`.
Ratio simplest_ratio(double value);

/// The low-pass that SciPy's resample_poly designs for a ratio in lowest terms. Its sum is 1.
std::vector<double> resampling_taps(Ratio ratio);

inline constexpr int kDelayReach = 8;

/// Taps for the samples from t + first on, whose sum is the signal at time t - delay. They are zero further
/// than kDelayReach from that time.
std::vector<double> delay_taps(double delay, int first, int count);

}  // namespace dspk
