#include "dsp/prototype.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <numeric>

namespace dspk {
namespace {

constexpr float kClip = 4;      // Noise units. Keeps large spikes and artefacts from ruling the spectrum.
constexpr double kFloor = 0.3;  // White noise added, so that bands that a filter emptied are not amplified.

}  // namespace

std::vector<double> autocovariance(const Snippets& background, int lags) {
  std::vector<double> sums(lags);
  double count = 0;
  for (const std::vector<float>& snippet : background) {
    const Eigen::Index size = std::ssize(snippet);
    const Eigen::VectorXd x = Eigen::Map<const Eigen::VectorXf>(snippet.data(), size)
                                  .cwiseMax(-kClip)
                                  .cwiseMin(kClip)
                                  .cast<double>();
    for (Eigen::Index lag = 0; lag < std::min<Eigen::Index>(lags, size); ++lag)
      sums[lag] += x.head(size - lag).dot(x.tail(size - lag));
    count += static_cast<double>(size);
  }
  for (double& sum : sums) sum /= std::max(count, 1.0);
  return sums;
}

std::vector<double> median_shape(const Snippets& spikes, int trough) {
  std::vector<double> shape;
  std::vector<double> values(spikes.size());
  const auto middle = values.begin() + std::ssize(values) / 2;
  for (size_t t = 0; t < spikes.front().size(); ++t) {
    for (size_t i = 0; i < spikes.size(); ++i) values[i] = spikes[i][t] / spikes[i][trough];
    std::nth_element(values.begin(), middle, values.end());
    shape.push_back(*middle);
  }
  return shape;
}

std::vector<double> generic_shape(int length, int trough, double sample_rate_hz) {
  const auto bump = [](double ms, double width_ms) { return std::exp(-0.5 * std::pow(ms / width_ms, 2)); };
  std::vector<double> shape;
  for (int i = 0; i < length; ++i) {
    const double ms = (i - trough) * 1000 / sample_rate_hz;
    shape.push_back(bump(ms, 0.1) - 0.3 * bump(ms - 0.4, 0.22) - 0.1 * bump(ms + 0.3, 0.12));
  }
  return shape;
}

std::vector<double> against_background(const std::vector<double>& shape, const Snippets& background) {
  const Eigen::Index size = std::ssize(shape);
  const std::vector<double> lags = autocovariance(background, static_cast<int>(size));
  if (lags[0] <= 0) return shape;
  Eigen::MatrixXd covariance = kFloor * Eigen::MatrixXd::Identity(size, size);
  for (Eigen::Index i = 0; i < size; ++i) {
    for (Eigen::Index j = 0; j < size; ++j) covariance(i, j) += lags[std::abs(i - j)] / lags[0];
  }
  const Eigen::VectorXd taps = covariance.llt().solve(Eigen::Map<const Eigen::VectorXd>(shape.data(), size));
  return {taps.begin(), taps.end()};
}

std::vector<double> with_unit_norm(std::vector<double> values) {
  const double norm = std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
  for (double& value : values) value = norm > 0 ? value / norm : 0;
  return values;
}

}  // namespace dspk
