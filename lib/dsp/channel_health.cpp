#include "dsp/channel_health.h"

#include <Eigen/Core>
#include <algorithm>
#include <map>

namespace dspk {
namespace {

constexpr size_t kCandidates = 64;
constexpr size_t kNoiseNeighbours = 16;
constexpr size_t kLikenessNeighbours = 8;
constexpr double kWideFactor = 2;          // Noise varies more over a whole probe than among neighbours.
constexpr double kLeastCorrelation = 0.2;  // Neighbours that share less say nothing about a channel.
constexpr size_t kLeastSamples = 512;
constexpr int kRounds = 4;  // Each takes the rim off a cluster of bad channels.

/// Covariances in one band, with spikes clipped off.
class Band {
 public:
  void add(const std::vector<float>& values) {
    const float limit = 3 * quantile(block_levels(values), 0.5);
    channels_.emplace_back(Eigen::Map<const Eigen::VectorXf>(values.data(), std::ssize(values))
                               .cwiseMax(-limit)
                               .cwiseMin(limit));
  }

  /// A covariance, unlike a correlation, does not fall when a channel has spikes or noise of its own.
  std::optional<double> likeness(int channel, const std::vector<int>& near) {
    std::vector<float> own;
    std::vector<float> shared;
    std::vector<float> variances;
    for (const int a : near) {
      own.push_back(covariance(channel, a));
      variances.push_back(covariance(a, a));
      for (const int b : near) {
        if (a < b) shared.push_back(covariance(a, b));
      }
    }
    const double usual = quantile(shared, 0.75);  // High, since some neighbours may be dead too.
    if (usual <= kLeastCorrelation * quantile(variances, 0.5)) return std::nullopt;
    return quantile(own, 0.75) / usual;
  }

 private:
  float covariance(int a, int b) {
    const auto [known, is_new] = covariances_.try_emplace(std::minmax(a, b));
    if (is_new) known->second = channels_[a].dot(channels_[b]);
    return known->second;
  }

  std::vector<Eigen::VectorXf> channels_;
  std::map<std::pair<int, int>, float> covariances_;
};

class Judge {
 public:
  Judge(const Excerpts& excerpts, const std::vector<Site>& sites, const HealthRule& rule)
      : rule_(rule), knows_neighbours_(sites[0].position_um || sites[0].group) {
    for (int c = 0; c < std::ssize(sites); ++c) {
      const std::vector<float> fast = excerpts.changes(c, fast_lag(excerpts.rate_hz));
      // The quieter blocks are those between spikes.
      noise_.push_back(quantile(block_levels(fast), 0.25));
      bands_[0].add(fast);
      bands_[1].add(excerpts.centred(c));
      nearest_.push_back(nearest_first(sites, c, kCandidates));
    }
  }

  /// Against the channels that are good in `before`.
  std::vector<Health> round(const std::vector<Health>& before, std::vector<Health> health) {
    std::vector<float> all_noise;
    for (size_t c = 0; c < noise_.size(); ++c) {
      if (before[c].fault.empty() && noise_[c] > 0) all_noise.push_back(noise_[c]);
    }
    const float wide_noise = all_noise.size() >= 3 ? quantile(all_noise, 0.5) : 0;
    for (int c = 0; c < std::ssize(noise_); ++c) {
      std::vector<int> near;
      std::copy_if(nearest_[c].begin(), nearest_[c].end(), std::back_inserter(near),
                   [&](int other) { return before[other].fault.empty(); });
      if (health[c].fault.empty()) health[c] = verdict(c, near, wide_noise);
    }
    return health;
  }

 private:
  Health verdict(int channel, std::vector<int> near, float wide_noise) {
    Health health;
    const auto compare = [&](float usual, double slack) {
      if (usual == 0 || !health.fault.empty()) return;
      const double ratio = noise_[channel] / usual;
      if (ratio > rule_.noisy_ratio * slack) health.fault = "noisy";
      if (ratio < rule_.dead_ratio / slack) health.fault = "dead";
      if (!health.noise_ratio || !health.fault.empty()) health.noise_ratio = ratio;
    };
    near.resize(std::min(near.size(), kNoiseNeighbours));
    std::vector<float> levels(near.size());
    std::transform(near.begin(), near.end(), levels.begin(), [&](int other) { return noise_[other]; });
    if (near.size() >= 2) compare(quantile(levels, 0.5), 1);
    compare(wide_noise, kWideFactor);

    near.resize(std::min(near.size(), kLikenessNeighbours));
    if (!knows_neighbours_ || near.size() < 2) return health;
    // One band may lack a shared signal for a good reason, as where the LFP reverses.
    for (Band& band : bands_) health.likeness = std::max(health.likeness, band.likeness(channel, near));
    if (health.fault.empty() && health.likeness && *health.likeness < rule_.dead_likeness)
      health.fault = "dead";
    return health;
  }

  HealthRule rule_;
  bool knows_neighbours_;
  std::vector<float> noise_;
  std::array<Band, 2> bands_;
  Neighbours nearest_;
};

}  // namespace

std::vector<Health> judge_channels(const Excerpts& excerpts, const std::vector<Site>& sites,
                                   const HealthRule& rule, std::vector<Health> known) {
  if (excerpts.channels[0].size() < kLeastSamples) return known;
  Judge judge(excerpts, sites, rule);
  std::vector<Health> health = known;
  for (int round = 0; round < kRounds; ++round) health = judge.round(health, known);
  return health;
}

}  // namespace dspk
