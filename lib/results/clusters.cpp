#include "results/clusters.h"

namespace dspk {
namespace {

void add_means(const ResultFolder& folder, SpikeClusters& clusters) {
  const size_t size = static_cast<size_t>(clusters.samples) * clusters.reach;
  std::vector<std::vector<double>> sums(clusters.all.size(), std::vector<double>(size));
  std::vector<int64_t> counts(sums.size());
  TapeRows<float> examples(folder.needed_tape(kExamplesTape));
  TapeRows<int32_t> labels(folder.needed_tape(kExampleClustersTape));
  for (int64_t i = 0; i < labels.size(); ++i) {
    const int cluster = labels[i][0];
    if (counts.at(cluster) >= kFirstAveraged && labels[i][1] == 0) continue;
    ++counts[cluster];
    std::vector<double>& sum = sums[cluster];
    std::transform(sum.begin(), sum.end(), examples[i].begin(), sum.begin(), std::plus());
  }
  for (size_t cluster = 0; cluster < sums.size(); ++cluster) {
    const auto count = static_cast<double>(std::max<int64_t>(counts[cluster], 1));
    for (const double sum : sums[cluster])
      clusters.all[cluster].mean.push_back(static_cast<float>(sum / count));
  }
}

}  // namespace

ClusterOfSpike::ClusterOfSpike(const ResultFolder& folder, int templates)
    : columns_(folder.needed_tape(kSpikeChannels)), templates_(templates) {
  if (const Tape* units = folder.tape(kSpikeTemplates)) units_.emplace(*units);
}

SpikeClusters spike_clusters(const ResultFolder& folder, const Json& run) {
  const Json& notes = run["pending"]["clusters"];
  const std::vector<int64_t>& shape = folder.tape(kExamplesTape)->form().array.value().row_shape;
  SpikeClusters clusters{.templates = static_cast<int>(notes["homes"].size()),
                         .samples = static_cast<int>(shape[0]),
                         .reach = static_cast<int>(shape[1]),
                         .trough = notes["trough"],
                         .rate_hz = notes["rate_hz"]};
  const Json& near = notes["near"];
  for (const int column : notes["homes"]) clusters.all.push_back({.column = column, .columns = near[column]});
  for (int column = 0; column < std::ssize(near); ++column)
    clusters.all.push_back({.column = column, .columns = near[column]});
  ClusterOfSpike cluster(folder, clusters.templates);
  const int64_t spikes = run["spikes"];
  for (int64_t i = 0; i < spikes; ++i) ++clusters.all.at(cluster[i]).spikes;
  add_means(folder, clusters);
  return clusters;
}

}  // namespace dspk
