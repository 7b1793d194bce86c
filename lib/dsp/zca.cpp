#include "dsp/zca.h"

#include <Eigen/Eigenvalues>
#include <map>

namespace dspk {
namespace {

/// The channels that have each distinct neighbourhood, so that global whitening is solved once.
std::map<std::vector<int>, std::vector<int>> owners_of(const Neighbours& neighbours) {
  std::map<std::vector<int>, std::vector<int>> owners;
  for (int channel = 0; channel < std::ssize(neighbours); ++channel)
    owners[neighbours[channel]].push_back(channel);
  return owners;
}

/// `variances` are the sizes of the float32 sums behind `moments`, and so set what counts as zero.
Eigen::MatrixXd inverse_root(const Eigen::MatrixXd& moments, const Eigen::VectorXd& variances) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(moments);
  const Eigen::MatrixXd& vectors = solver.eigenvectors();
  const Eigen::VectorXd& values = solver.eigenvalues();
  Eigen::VectorXd scales(values.size());
  for (Eigen::Index i = 0; i < values.size(); ++i) {
    const double zero = 2e-6 * vectors.col(i).cwiseAbs2().dot(variances) + 1e-14 * values.maxCoeff();
    scales[i] = values[i] > zero ? 1 / std::sqrt(values[i]) : 0;
  }
  return vectors * scales.asDiagonal() * vectors.transpose();
}

}  // namespace

Neighbours covariance_pairs(const Neighbours& neighbours) {
  std::vector<std::vector<char>> paired(neighbours.size(), std::vector<char>(neighbours.size()));
  for (const auto& [members, owners] : owners_of(neighbours)) {
    for (const int i : members) {
      for (const int j : members) paired[i][j] = 1;
    }
  }
  Neighbours pairs(neighbours.size());
  for (size_t i = 0; i < pairs.size(); ++i) {
    for (int j = 0; j < std::ssize(pairs); ++j) {
      if (paired[i][j] != 0) pairs[i].push_back(j);
    }
  }
  return pairs;
}

Weights zca(const Neighbours& neighbours, const std::function<double(int, int)>& covariance,
            const std::vector<double>& mean) {
  Weights weights(neighbours.size());
  for (const auto& [members, owners] : owners_of(neighbours)) {
    const Eigen::Index size = std::ssize(members);
    Eigen::MatrixXd moments(size, size);
    Eigen::VectorXd variances(size);
    for (Eigen::Index i = 0; i < size; ++i) {
      variances[i] = covariance(members[i], members[i]);
      for (Eigen::Index j = 0; j < size; ++j) {
        moments(i, j) =
            covariance(members[i], members[j]) + (mean.empty() ? 0 : mean[members[i]] * mean[members[j]]);
      }
    }
    const Eigen::MatrixXd root = inverse_root(moments, variances);
    for (const int channel : owners) {
      const auto row = root.col(std::lower_bound(members.begin(), members.end(), channel) - members.begin());
      for (const double weight : row) weights[channel].push_back(static_cast<float>(weight));
    }
  }
  return weights;
}

}  // namespace dspk
