#pragma once

#include "results/result_folder.h"

namespace dspk {

/// The spikes of one template, or those without a template on one column.
struct SpikeCluster {
  int column = 0;
  int64_t spikes = 0;
  std::vector<int> columns;  ///< Those of `mean`, which has zeros beyond them.
  std::vector<float> mean;   ///< [samples][reach] µV.
};

struct SpikeClusters {
  int templates = 0;
  int samples = 0;
  int reach = 0;
  int trough = 0;  ///< The sample of a mean that lies at the spike's time.
  double rate_hz = 0;
  std::vector<SpikeCluster> all;  ///< As cluster_of() numbers them.
};

/// Gives each spike's cluster, best in ascending order.
class ClusterOfSpike {
 public:
  ClusterOfSpike(const ResultFolder& folder, int templates);
  int operator[](int64_t spike) {
    return cluster_of(units_ ? (*units_)[spike][0] : -1, columns_[spike][0], templates_);
  }

 private:
  TapeRows<int32_t> columns_;
  std::optional<TapeRows<int32_t>> units_;
  int templates_;
};

SpikeClusters spike_clusters(const ResultFolder& folder, const Json& run);

}  // namespace dspk
