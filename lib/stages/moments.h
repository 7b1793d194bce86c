#pragma once

#include "dsp/neighbours.h"
#include "stages/block.h"

namespace dspk {

/// Spans, means and covariances of channels, added up over blocks of signal.
class Moments {
 public:
  /// `pairs` lists for each channel those that covariance() may be asked about. It may be empty.
  Moments(Device& device, const Shape& shape, const Neighbours& pairs);

  void add(Device& device, const Block& block, Range range);

  /// From the least value to the greatest.
  double span(int channel) const { return greatest_[channel] - least_[channel]; }
  /// The share of the time, counted in short stretches, in which it does not change at all.
  double still_share(int channel) const { return still_[channel] / count_; }
  double mean(int channel) const { return pivot_values_[channel] + sums_[channel] / count_; }
  double covariance(int a, int b) const;

 private:
  void add_products(Device& device, const Block& block, Range range);

  Shape shape_;
  cl::Kernel sum_channels_, sum_products_;
  Scratch partial_sums_;
  // Sums are taken about the first row, so that an offset costs no precision.
  std::vector<float> pivot_values_;
  cl::Buffer pivot_;
  Neighbours partners_;         ///< For each vector.
  std::vector<size_t> starts_;  ///< Each vector's first entry.
  cl::Buffer targets_, sources_;
  double count_ = 0;
  std::vector<double> sums_, products_, still_;
  std::vector<float> least_, greatest_;
};

}  // namespace dspk
