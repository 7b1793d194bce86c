#include "dsp/iir.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace dspk {
namespace {

using Complex = std::complex<double>;
using std::numbers::pi;

Complex on_circle(double frequency) { return std::polar(1.0, 2 * pi * frequency); }

/// The bilinear transform, for analog frequencies warped as tan(pi f).
Complex digital(Complex pole) { return (1.0 + pole) / (1.0 - pole); }

Section conjugate_pair(Complex analog_pole, double zero) {
  return {{zero, zero}, {digital(analog_pole), digital(std::conj(analog_pole))}};
}

/// The poles of the analog low-pass with its edge at 1: one of each conjugate pair, the most damped first.
std::vector<Complex> prototype_poles(int order) {
  std::vector<Complex> poles;
  for (int k = 1 - order % 2; k < order; k += 2) poles.push_back(-std::polar(1.0, pi * k / (2 * order)));
  return poles;
}

Cascade one_edge(int order, double edge, double zero) {
  Cascade cascade;
  for (const Complex pole : prototype_poles(order)) {
    const Complex analog = pole * std::tan(pi * edge);
    cascade.push_back(pole.imag() == 0 ? Section{{zero, 0}, {digital(analog), 0}}
                                       : conjugate_pair(analog, zero));
  }
  return cascade;
}

// Each prototype pole splits into a lower and an upper one. Giving the lower the zeros at 0 Hz, and the upper
// those at Nyquist, keeps every section's gain moderate, so that none amplifies the rounding of another.
Cascade band(int order, double low, double high) {
  Cascade cascade;
  for (const Complex pole : prototype_poles(order)) {
    const Complex half = pole * (high - low) / 2.0;
    const Complex root = std::sqrt(half * half - low * high);
    const Complex upper = std::abs(half + root) > std::abs(half - root) ? half + root : half - root;
    const Complex lower = low * high / upper;
    if (pole.imag() == 0) {
      cascade.push_back({{1, -1}, {digital(lower), digital(upper)}});
    } else {
      cascade.push_back(conjugate_pair(lower, 1));
      cascade.push_back(conjugate_pair(upper, -1));
    }
  }
  // In a wide band the upper ones settle much sooner, and as the last sections they may start later.
  constexpr double kWideRatio = 8;
  if (high > kWideRatio * low)
    std::stable_partition(cascade.begin(), cascade.end(),
                          [](const Section& section) { return section.zeros[0] == 1.0; });
  return cascade;
}

Cascade with_unit_gain(Cascade cascade, double frequency) {
  for (Section& section : cascade) section.gain /= std::abs(response({section}, frequency));
  return cascade;
}

}  // namespace

Cascade butterworth(int order, std::optional<double> highpass, std::optional<double> lowpass) {
  if (highpass && lowpass) {
    const double low = std::tan(pi * *highpass);
    const double high = std::tan(pi * *lowpass);
    return with_unit_gain(band(order, low, high), std::atan(std::sqrt(low * high)) / pi);
  }
  if (highpass) return with_unit_gain(one_edge(order, *highpass, 1), 0.5);
  return with_unit_gain(one_edge(order, lowpass.value(), -1), 0);
}

Cascade notch(double frequency, double q) {
  const double gain = 1 / (1 + std::tan(pi * frequency / q));
  const double middle = gain * std::cos(2 * pi * frequency);
  const Complex root = std::sqrt(Complex(middle * middle - (2 * gain - 1)));
  return {{{on_circle(frequency), on_circle(-frequency)}, {middle + root, middle - root}, gain}};
}

Complex response(const Cascade& cascade, double frequency) {
  const Complex z = on_circle(frequency);
  Complex product = 1;
  for (const auto& [zeros, poles, gain] : cascade) {
    product *= gain * (z - zeros[0]) * (z - zeros[1]) / ((z - poles[0]) * (z - poles[1]));
  }
  return product;
}

double settling_samples(const Cascade& cascade) {
  double radius = 0;
  for (const Section& section : cascade) {
    radius = std::max({radius, std::abs(section.poles[0]), std::abs(section.poles[1])});
  }
  if (radius >= 1) return INFINITY;
  return std::log(1e-6) / std::log(radius) + 2.0 * static_cast<double>(cascade.size());
}

std::vector<DeltaSection> delta_form(const Cascade& cascade) {
  std::vector<DeltaSection> sections;
  for (const auto& [zeros, poles, gain] : cascade) {
    const double pivot = (poles[0] + poles[1]).real() >= 0 ? 1 : -1;
    const auto rounded = [](Complex value) { return static_cast<float>(value.real()); };
    sections.push_back(
        {.pivot = rounded(pivot),
         .a1 = rounded((pivot - poles[0]) + (pivot - poles[1])),
         .a2 = rounded((pivot - poles[0]) * (pivot - poles[1])),
         .gain = rounded(gain),
         .b1 = rounded(pivot * (1.0 - zeros[0] * zeros[1])),
         .b2 = rounded(pivot * (pivot - zeros[0]) * (pivot - zeros[1])),
         .settling = static_cast<int32_t>(
             std::min(settling_samples({cascade.begin() + std::ssize(sections), cascade.end()}) + 1, 1e9))});
  }
  return sections;
}

double rounding_error(const Cascade& cascade) {
  const std::vector<DeltaSection> rounded = delta_form(cascade);
  const auto error_at = [&](double frequency) {
    Complex product = 1;
    for (const DeltaSection& s : rounded) {
      const Complex d = on_circle(frequency) - double{s.pivot};
      product *= double{s.gain} * ((d + double{s.b1}) * d + double{s.b2} * on_circle(frequency)) /
                 ((d + double{s.a1}) * d + double{s.a2});
    }
    return std::abs(product - response(cascade, frequency));
  };
  // The response is most sensitive beside its poles.
  double worst = 0;
  for (const Section& section : cascade) {
    for (const Complex pole : section.poles) {
      for (const int side : {-1, 0, 1}) {
        worst = std::max(worst, error_at((std::arg(pole) + side * (1 - std::abs(pole))) / (2 * pi)));
      }
    }
  }
  return worst;
}

}  // namespace dspk
