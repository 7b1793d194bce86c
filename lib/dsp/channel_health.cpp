#include "dsp/channel_health.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "base/parallel.h"
#include "base/quantile.h"

namespace dspk {
namespace {

constexpr size_t kCandidates = 64;
constexpr size_t kNoiseNeighbours = 16;
constexpr size_t kLikenessNeighbours = 8;
constexpr double kWideFactor = 2;          // Noise varies more over a whole probe than among neighbours.
constexpr double kLeastCorrelation = 0.2;  // Neighbours that share less say nothing about a channel.
constexpr float kConnectedCorrelation = 0.3F;
constexpr double kBurstFactor = 1.5;  // The noise of a few stretches is less sure than that of all.
constexpr size_t kLeastSamples = 512;
constexpr int kRounds = 4;  // Each takes the rim off a cluster of bad channels.

/// Covariances in one band, with spikes clipped off.
class Band {
 public:
  explicit Band(size_t channels) : channels_(channels) {}

  void set(int channel, const std::vector<float>& values) {
    const float limit = 3 * quantile(block_levels(values), 0.5);
    channels_[channel] =
        Eigen::Map<const Eigen::VectorXf>(values.data(), std::ssize(values)).cwiseMax(-limit).cwiseMin(limit);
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

  bool are_alike(int a, int b) {
    return covariance(a, b) >
           kConnectedCorrelation * std::sqrt(covariance(a, a)) * std::sqrt(covariance(b, b));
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

std::vector<float> least_of_each(const std::vector<float>& values, size_t count) {
  std::vector<float> least(values.size() / count, INFINITY);
  for (size_t i = 0; i < least.size() * count; ++i) least[i / count] = std::min(least[i / count], values[i]);
  return least;
}

struct Measures {
  float noise;        ///< In the quieter blocks, which are those between spikes.
  float burst_noise;  ///< The same, in the noisier stretches.
  float slowness;     ///< The slow band's level over the fast one's; LFP raises it.
  std::vector<int> nearest;
  bool is_connected = false;  ///< Whether it shares signal with a neighbour.
};

class Judge {
 public:
  Judge(const Excerpts& excerpts, const std::vector<Site>& sites, const HealthRule& rule, int threads)
      : rule_(rule),
        knows_neighbours_(sites[0].is_placed()),
        channels_(sites.size()),
        bands_{Band(sites.size()), Band(sites.size())} {
    in_parallel(std::ssize(sites), threads, [&](int c) {
      const std::vector<float> fast = excerpts.changes(c, fast_lag(excerpts.rate_hz));
      const std::vector<float> slow = excerpts.centred(c);
      const std::vector<float> levels = block_levels(fast);
      const float noise = quantile(levels, 0.25);
      channels_[c] = {noise, quantile(least_of_each(levels, 5), 0.85),
                      quantile(block_levels(slow), 0.25) / noise, nearest_first(sites, c, kCandidates)};
      bands_[0].set(c, fast);
      bands_[1].set(c, slow);
    });
    for (int c = 0; c < std::ssize(sites); ++c) {
      Measures& own = channels_[c];
      for (size_t i = 0; i < std::min(own.nearest.size(), kLikenessNeighbours) && !own.is_connected; ++i)
        own.is_connected = bands_[0].are_alike(c, own.nearest[i]) || bands_[1].are_alike(c, own.nearest[i]);
    }
    // Bad channels may be the majority, but they seldom share a signal.
    trusts_connected_ =
        10 * std::count_if(channels_.begin(), channels_.end(), std::mem_fn(&Measures::is_connected)) >=
        std::ssize(sites);
  }

  /// Against the channels that are good in `before`.
  std::vector<Health> round(const std::vector<Health>& before, std::vector<Health> health) {
    const auto is_trusted = [&](int c) {
      return before[c].fault.empty() && channels_[c].noise > 0 &&
             (channels_[c].is_connected || !trusts_connected_);
    };
    std::vector<int> all;
    for (int c = 0; c < std::ssize(channels_); ++c) {
      if (is_trusted(c)) all.push_back(c);
    }
    if (all.size() < 2) return before;
    const float wide_noise = usual(all, &Measures::noise);
    for (int c = 0; c < std::ssize(channels_); ++c) {
      std::vector<int> near;
      std::copy_if(channels_[c].nearest.begin(), channels_[c].nearest.end(), std::back_inserter(near),
                   is_trusted);
      near.resize(std::min(near.size(), kNoiseNeighbours));
      if (health[c].fault.empty()) health[c] = verdict(c, near, wide_noise);
    }
    return health;
  }

 private:
  float usual(const std::vector<int>& channels, float Measures::*measure) const {
    std::vector<float> values(channels.size());
    std::transform(channels.begin(), channels.end(), values.begin(),
                   [&](int c) { return channels_[c].*measure; });
    return quantile(values, 0.5);
  }

  Health verdict(int channel, std::vector<int> near, float wide_noise) {
    const Measures& own = channels_[channel];
    // A lone live wire is louder than its broken neighbours, but has the LFP that they lack.
    const bool may_be_noisy = trusts_connected_ || own.slowness < 1.3F * usual(near, &Measures::slowness);
    Health health;
    const auto compare = [&](double ratio, double slack, bool may_be_dead) {
      if (!health.fault.empty()) return;
      if (may_be_noisy && ratio > rule_.noisy_ratio * slack) health.fault = "noisy";
      if (may_be_dead && ratio < rule_.dead_ratio / slack) health.fault = "dead";
      if (!health.noise_ratio || !health.fault.empty()) health.noise_ratio = ratio;
    };
    if (near.size() >= 2) {
      compare(own.noise / usual(near, &Measures::noise), 1, true);
      compare(own.burst_noise / usual(near, &Measures::burst_noise), kBurstFactor, false);
    }
    if (!own.is_connected) compare(own.noise / wide_noise, kWideFactor, true);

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
  bool trusts_connected_ = false;
  std::vector<Measures> channels_;
  std::array<Band, 2> bands_;
};

}  // namespace

std::vector<Health> judge_channels(const Excerpts& excerpts, const std::vector<Site>& sites,
                                   const HealthRule& rule, std::vector<Health> known, int threads) {
  if (excerpts.channels[0].size() < kLeastSamples) return known;
  Judge judge(excerpts, sites, rule, threads);
  std::vector<Health> health = known;
  for (int round = 0; round < kRounds; ++round) health = judge.round(health, known);
  return health;
}

}  // namespace dspk
