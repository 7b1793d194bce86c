// The shape that matched detection looks for. Shapes here point upwards, whatever the spikes' sign.
#pragma once

#include <vector>

namespace dspk {

using Snippets = std::vector<std::vector<float>>;

/// Of snippets in noise units, with large values clipped.
std::vector<double> autocovariance(const Snippets& background, int lags);

/// The median, sample by sample, of spikes that are each scaled to 1 at index `trough`.
std::vector<double> median_shape(const Snippets& spikes, int trough);

/// A typical spike, for a recording with too few of its own: a sharp peak and a slow, opposite lobe.
std::vector<double> generic_shape(int length, int trough, double sample_rate_hz);

/// The taps that best tell `shape` from noise like that in `background`, whose level is about 1. Correlating
/// with them equals flattening the noise's spectrum and then matching the flattened shape.
std::vector<double> against_background(const std::vector<double>& shape, const Snippets& background);

std::vector<double> with_unit_norm(std::vector<double> values);

}  // namespace dspk
