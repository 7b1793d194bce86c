// Signals in plain memory, for references to work on.
#pragma once

#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

namespace dspk::testing {

struct Signal {
  int channels = 0;
  int64_t samples = 0;
  std::vector<double> values;

  Signal(int channel_count, int64_t sample_count)
      : channels(channel_count), samples(sample_count), values(channel_count * sample_count) {}

  /// With formula(t, c) everywhere.
  template <class Formula>
  static Signal of(int channels, int64_t samples, Formula formula) {
    Signal signal(channels, samples);
    for (int64_t t = 0; t < samples; ++t) {
      for (int c = 0; c < channels; ++c) signal(t, c) = formula(t, c);
    }
    return signal;
  }

  double& operator()(int64_t t, int c) { return values.at(t * channels + c); }
  double operator()(int64_t t, int c) const { return values.at(t * channels + c); }
  double or_zero(int64_t t, int c) const { return t >= 0 && t < samples ? (*this)(t, c) : 0; }
};

/// Normal, and exact in float32.
inline Signal noise(int channels, int64_t samples, unsigned seed, double size = 1) {
  std::mt19937 random(seed);
  std::normal_distribution<double> normal(0, size);
  return Signal::of(channels, samples, [&](int64_t, int) { return static_cast<float>(normal(random)); });
}

/// Leaves out `margin` samples at each end. Infinite if the shapes differ or a value is NaN.
inline double max_error(const Signal& a, const Signal& b, int64_t margin = 0) {
  if (a.channels != b.channels || a.samples != b.samples || a.samples <= 2 * margin) return INFINITY;
  double worst = 0;
  for (int64_t i = margin * a.channels; i < (a.samples - margin) * a.channels; ++i) {
    const double error = std::abs(a.values[i] - b.values[i]);
    worst = std::isnan(error) ? INFINITY : std::max(worst, error);
  }
  return worst;
}

/// Adds a spike with its trough at `sample`, which fades to a third on each further channel.
inline void add_spike(Signal& signal, int64_t sample, int channel, double trough) {
  for (int64_t t = std::max<int64_t>(0, sample - 15); t < std::min(signal.samples, sample + 40); ++t) {
    const auto late = static_cast<double>(t - sample);
    const double shape = std::exp(-std::abs(late) / 3) - 0.15 * std::exp(-std::pow((late - 16) / 8, 2));
    for (int c = std::max(0, channel - 2); c < std::min(signal.channels, channel + 3); ++c) {
      signal(t, c) = static_cast<float>(signal(t, c) + trough * shape * std::pow(3, -std::abs(c - channel)));
    }
  }
}

}  // namespace dspk::testing
