// Designs recursive filters, and puts them in the form that cl/filter.cl runs.
#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <optional>
#include <vector>

namespace dspk {

/// gain (z - zeros[0]) (z - zeros[1]) / ((z - poles[0]) (z - poles[1])). First order has both second roots at
/// 0.
struct Section {
  std::array<std::complex<double>, 2> zeros;
  std::array<std::complex<double>, 2> poles;
  double gain = 1;
};
using Cascade = std::vector<Section>;

// Frequencies are in cycles a sample, between 0 and 0.5.

/// As SciPy's butter: a high-pass, a low-pass or, given both edges, a band-pass.
Cascade butterworth(int order, std::optional<double> highpass, std::optional<double> lowpass);

/// As SciPy's iirnotch. Its width, frequency / q, must be below 0.5.
Cascade notch(double frequency, double q);

std::complex<double> response(const Cascade& cascade, double frequency);

/// Samples after which the filter has forgotten its start, to one part in a million.
double settling_samples(const Cascade& cascade);

/// A section as gain (d² + b1 d + b2 z) / (d² + a1 d + a2), where d = z - pivot and the pivot is whichever of
/// 1 and -1 lies nearer the poles. Polynomials in z lose poles near the pivot to rounding; these keep them in
/// float32. In most of Butterworth's sections, b1 or b2 or both are 0.
struct DeltaSection {
  float pivot, a1, a2, gain, b1, b2;
  int32_t settling;  ///< In samples, of this section and those after it.
};
std::vector<DeltaSection> delta_form(const Cascade& cascade);

/// The most by which rounding the coefficients to float32 changes the response.
double rounding_error(const Cascade& cascade);

}  // namespace dspk
