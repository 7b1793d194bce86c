#include "dsp/components.h"

#include <Eigen/Dense>

#include "dsp/fir.h"

namespace dspk {
namespace {

using Matrix = Eigen::MatrixXd;

/// [kPatchRows][kComponents].
Matrix best_filters(const Matrix& spikes, const Snippets& background, int length) {
  // White noise added, so that bands that a filter emptied are not amplified.
  constexpr double kChoosingFloor = 0.05;
  constexpr double kScalingFloor = 1e-4;
  const int lead = length * kPatchLead / kPatchRows;
  const std::vector<double> lags = autocovariance(background, length);
  const Matrix noise = Matrix::NullaryExpr(
      length, length, [&](Eigen::Index i, Eigen::Index j) { return lags[std::abs(i - j)]; });
  const Matrix identity = Matrix::Identity(length, length);
  const Matrix window = spikes.middleCols(spikes.cols() / 2 - lead, length);
  const Eigen::GeneralizedSelfAdjointEigenSolver<Matrix> solver(window.transpose() * window,
                                                                noise + kChoosingFloor * identity);
  const Matrix best = solver.eigenvectors().rightCols(kComponents).rowwise().reverse();
  const Eigen::LLT<Matrix> overlap(best.transpose() * (noise + kScalingFloor * identity) * best);
  Matrix filters = Matrix::Zero(kPatchRows, kComponents);
  filters.middleRows(kPatchLead - lead, length) = overlap.matrixL().solve(best.transpose()).transpose();
  return filters;
}

/// Over the whole reach, what goes with each component: so the tails are taken off too.
Matrix waveforms_of(const Matrix& spikes, const Matrix& filters) {
  const Eigen::Index reach = spikes.cols() / 2;
  const Matrix sizes = spikes.middleCols(reach - kPatchLead, kPatchRows) * filters;
  Matrix moments = sizes.transpose() * sizes;
  moments.diagonal().array() += 1e-9 * moments.trace();
  Matrix waveforms = moments.ldlt().solve(sizes.transpose() * spikes).transpose();
  for (Eigen::Index t = 0; t < waveforms.rows(); ++t)
    waveforms.row(t) *=
        std::min(1.0, 4 * static_cast<double>(reach - std::abs(t - reach)) / static_cast<double>(reach));
  return waveforms;
}

/// `rows` samples of centred waveforms, from `first` on, after a delay.
Matrix delayed(const Matrix& waveforms, int quarters, int first, int rows) {
  const int least = -(quarters >> 2) - kDelayReach;
  const std::vector<double> taps = delay_taps(quarters / 4.0, least, 2 * kDelayReach);
  Matrix result = Matrix::Zero(rows, kComponents);
  for (int t = 0; t < rows; ++t) {
    for (int k = 0; k < std::ssize(taps); ++k) {
      const Eigen::Index from = waveforms.rows() / 2 + first + t + least + k;
      if (from >= 0 && from < waveforms.rows()) result.row(t) += taps[k] * waveforms.row(from);
    }
  }
  return result;
}

/// Column after column.
void append(std::vector<float>& values, const Matrix& matrix) {
  const Eigen::MatrixXf floats = matrix.cast<float>();
  values.insert(values.end(), floats.data(), floats.data() + floats.size());
}

}  // namespace

Components learn_components(const Snippets& spikes, const Snippets& background, int length) {
  const Matrix all = Matrix::NullaryExpr(std::ssize(spikes), std::ssize(spikes[0]),
                                         [&](Eigen::Index i, Eigen::Index t) { return spikes[i][t]; });
  const Matrix filters = best_filters(all, background, length);
  const Matrix waveforms = waveforms_of(all, filters);

  Components components{.reach = static_cast<int>(all.cols() / 2)};
  append(components.filters, filters.transpose());
  for (int quarters = 0; quarters < 4; ++quarters)
    append(components.shapes, delayed(waveforms, quarters, -components.span() / 2, components.span()));
  // Multiplying by a delay's transpose, rather than by the opposite delay, keeps products with a template
  // exact.
  for (int quarters = -kMostQuarters; quarters <= kMostQuarters; ++quarters)
    append(components.advances, delayed(waveforms, quarters, -kPatchLead, kPatchRows).transpose() * filters);
  return components;
}

}  // namespace dspk
