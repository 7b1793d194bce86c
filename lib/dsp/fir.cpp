#include "dsp/fir.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace dspk {
namespace {

double sinc(double x) {
  if (x == std::round(x)) return x == 0 ? 1 : 0;
  return std::sin(std::numbers::pi * x) / (std::numbers::pi * x);
}

/// Not normalised. `x` runs from -1 to 1.
double kaiser(double x, double beta) {
  return std::abs(x) > 1 ? 0 : std::cyl_bessel_i(0.0, beta * std::sqrt(1 - x * x));
}

std::vector<double> with_unit_sum(std::vector<double> taps) {
  const double sum = std::accumulate(taps.begin(), taps.end(), 0.0);
  for (double& tap : taps) tap /= sum;
  return taps;
}

}  // namespace

Ratio simplest_ratio(double value) {
  const double factor = std::max(value, 1 / value);
  for (int64_t smaller = 1;; ++smaller) {
    const int64_t larger = std::llround(static_cast<double>(smaller) * factor);
    const Ratio ratio = value >= 1 ? Ratio{larger, smaller} : Ratio{smaller, larger};
    if (std::abs(static_cast<double>(ratio.up) / static_cast<double>(ratio.down) / value - 1) <= 1e-4)
      return ratio;
  }
}

std::vector<double> resampling_taps(Ratio ratio) {
  constexpr int kZeroCrossings = 10;
  const int64_t period = std::max(ratio.up, ratio.down);
  std::vector<double> taps;
  for (int64_t i = -kZeroCrossings * period; i <= kZeroCrossings * period; ++i) {
    const double x = static_cast<double>(i) / static_cast<double>(period);
    taps.push_back(sinc(x) * kaiser(x / kZeroCrossings, 5));
  }
  return with_unit_sum(std::move(taps));
}

std::vector<double> delay_taps(double delay, int first, int count) {
  std::vector<double> taps;
  for (int i = first; i < first + count; ++i)
    taps.push_back(sinc(i + delay) * kaiser((i + delay) / kDelayReach, 7));
  return with_unit_sum(std::move(taps));
}

}  // namespace dspk
