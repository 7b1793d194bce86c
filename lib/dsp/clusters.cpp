#include "dsp/clusters.h"

#include <Eigen/Core>
#include <deque>
#include <optional>

#include "base/quantile.h"
#include "dsp/excerpts.h"

namespace dspk {
namespace {

using Spikes = Eigen::MatrixXf;  // A column for each.
using Vector = Eigen::VectorXf;

constexpr int kLeastSpikes = 6;
constexpr size_t kMostClusters = 12;

float quantile_of(const Vector& values, double share) {
  return quantile<float>({values.begin(), values.end()}, share);
}

/// For each spike, the factor that brings it within the median distance of `centre`.
Vector reins(const Spikes& spikes, const Vector& centre) {
  Vector distances(spikes.cols());
  for (Eigen::Index i = 0; i < spikes.cols(); ++i)
    distances[i] = std::max((spikes.col(i) - centre).norm(), 1e-6F);
  return (quantile_of(distances, 0.5) / distances.array()).min(1.0F);
}

/// Close to the geometric median.
Vector middle_of(const Spikes& spikes) {
  Vector centre = spikes.rowwise().mean();
  for (int round = 0; round < 2; ++round) {
    const Vector weights = reins(spikes, centre).array().square();
    centre = spikes * weights / weights.sum();
  }
  return centre;
}

/// Two-means from the first principal axis: 1 for one side, and 0 for the other.
Vector sides_of(const Spikes& spikes) {
  const Vector centre = middle_of(spikes);
  const Spikes offsets = (spikes.colwise() - centre) * reins(spikes, centre).asDiagonal();
  Vector axis = offsets.col(0) - offsets.col(offsets.cols() / 2) + centre.normalized();
  for (int round = 0; round < 5; ++round) axis = (offsets * (offsets.transpose() * axis)).normalized();
  Vector sides = ((offsets.transpose() * axis).array() > 0).cast<float>();
  const Vector total = offsets.rowwise().sum();
  for (int round = 0; round < 4; ++round) {
    const float count = sides.sum();
    const float others = static_cast<float>(sides.size()) - count;
    if (count == 0 || others == 0) break;
    const Vector sum = offsets * sides;
    const Vector a = sum / count;
    const Vector b = (total - sum) / others;
    sides = ((offsets.transpose() * (a - b)).array() > (a - b).dot(a + b) / 2).cast<float>();
  }
  return sides;
}

/// The two halves, if they differ by more than halving noise would make them.
std::optional<std::array<Spikes, 2>> halves_of(const Spikes& spikes) {
  if (spikes.cols() < 2L * kLeastSpikes) return std::nullopt;
  const Vector sides = sides_of(spikes);
  std::array<std::vector<Eigen::Index>, 2> members;
  for (Eigen::Index i = 0; i < sides.size(); ++i) members.at(sides[i] > 0 ? 1 : 0).push_back(i);
  if (std::min(members[0].size(), members[1].size()) < kLeastSpikes) return std::nullopt;
  std::array<Spikes, 2> halves = {spikes(Eigen::all, members[0]), spikes(Eigen::all, members[1])};
  const double chance = static_cast<double>(spikes.rows()) * (1 / static_cast<double>(members[0].size()) +
                                                              1 / static_cast<double>(members[1].size()));
  if ((middle_of(halves[0]) - middle_of(halves[1])).squaredNorm() <= 4 + 2.2 * chance) return std::nullopt;
  return halves;
}

/// The mean of the spikes that differ from the middle by little more than their size.
Cluster cluster_of(const Spikes& spikes) {
  const Vector shape = middle_of(spikes).normalized();
  const Vector misfits = (spikes - shape * (shape.transpose() * spikes)).colwise().squaredNorm();
  const Vector kept = (misfits.array() <= 1.8F * quantile_of(misfits, 0.3)).cast<float>();
  const Vector centre = spikes * kept / kept.sum();
  return {{centre.begin(), centre.end()}, static_cast<int>(spikes.cols()), static_cast<int>(kept.sum())};
}

}  // namespace

std::vector<Cluster> find_clusters(std::span<const float> features, int size) {
  std::vector<Cluster> clusters;
  const Eigen::Index count = std::ssize(features) / size;
  if (count < kLeastSpikes) return clusters;
  for (std::deque<Spikes> open = {Eigen::Map<const Spikes>(features.data(), size, count)}; !open.empty();
       open.pop_front()) {
    auto halves = clusters.size() + open.size() < kMostClusters ? halves_of(open.front()) : std::nullopt;
    if (!halves) {
      clusters.push_back(cluster_of(open.front()));
      continue;
    }
    for (Spikes& half : *halves) open.push_back(std::move(half));
  }
  return clusters;
}

void shrink(std::vector<Cluster>& clusters) {
  const auto centre_of = [](Cluster& cluster) {
    return Eigen::Map<Eigen::ArrayXf>(cluster.centre.data(), std::ssize(cluster.centre));
  };
  Eigen::Index size = 0;
  for (const Cluster& cluster : clusters) size = std::max(size, std::ssize(cluster.centre));
  // Each feature's share of a template's energy.
  Eigen::ArrayXf shares = Eigen::ArrayXf::Zero(size);
  float energy = 0;
  for (Cluster& cluster : clusters) {
    shares.head(std::ssize(cluster.centre)) +=
        centre_of(cluster).square() - 1 / static_cast<float>(cluster.averaged);
    energy += centre_of(cluster).square().sum();
  }
  shares = (shares / energy).max(1e-6F);
  for (Cluster& cluster : clusters) {
    auto centre = centre_of(cluster);
    const float noise = 1 / static_cast<float>(cluster.averaged);
    const Eigen::ArrayXf signal =
        (shares.head(centre.size()) * centre.square().sum()).max(centre.square() - 3 * noise);
    centre *= signal / (signal + noise);
  }
}

}  // namespace dspk
