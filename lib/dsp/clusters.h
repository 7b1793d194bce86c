// Turns the features of the spikes on one channel into a few templates.
#pragma once

#include <span>
#include <vector>

namespace dspk {

struct Cluster {
  std::vector<float> centre;
  int spikes = 0;
  int averaged = 0;  ///< Those of them that were not outliers, as overlapping spikes are.
};

/// `features` has `size` values for each spike, whose noise has unit variance. Spikes too few for a cluster
/// give none.
std::vector<Cluster> find_clusters(std::span<const float> features, int size);

/// Takes most of the noise off centres that rest on few spikes, by what all of them show of each feature's
/// size.
void shrink(std::vector<Cluster>& clusters);

}  // namespace dspk
