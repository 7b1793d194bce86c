// The files that writers make, and that the conclusion of a result reads.
#pragma once

#include <string>

namespace dspk {

inline constexpr const char* kSpikeTimes = "spike_times.npy";
inline constexpr const char* kSpikeChannels = "spike_channels.npy";
inline constexpr const char* kSpikeScores = "spike_scores.npy";
inline constexpr const char* kSpikeAmplitudes = "spike_amplitudes.npy";
inline constexpr const char* kSpikePositions = "spike_positions.npy";
inline constexpr const char* kSpikeTemplates = "spike_templates.npy";
inline constexpr const char* kWaveforms = "waveforms.npy";
inline constexpr const char* kBlanked = "blanked.npy";

/// Files under this name go once a result is concluded. A part keeps them for the merge.
inline constexpr const char* kPending = "pending/";

/// int64 [n, 4]: sample, column, bit, level. Each stretch starts with the levels that it finds.
inline constexpr const char* kLevelsTape = "pending/levels.npy";

/// A cluster's mean is that of its first few spikes, and of those that were drawn by lot. Each stretch keeps
/// its own first few.
inline constexpr int kFirstAveraged = 5;
/// float32 [n, samples, k]; and int32 [n, 2]: the cluster, and whether the lot fell on the spike.
inline constexpr const char* kExamplesTape = "pending/examples.npy";
inline constexpr const char* kExampleClustersTape = "pending/example_clusters.npy";

/// A spike's cluster is its template; or, with none, one for its column. Those come after the templates.
inline int cluster_of(int unit, int column, int templates) { return unit >= 0 ? unit : templates + column; }

/// int64 [n]: counts that add up to the values which did not fit in `file`.
inline std::string clamped_tape(const std::string& file) { return kPending + file + ".clamped.npy"; }

/// float32 [samples, columns] µV, for "raw" or "cleaned". The report shows so much of them.
inline std::string glimpse_tape(const std::string& name) { return kPending + name + ".npy"; }
inline constexpr int kShownChannels = 12;
inline constexpr int kShownSamples = 1200;

}  // namespace dspk
