// The last step of a run or a merge: what can only be made from the tapes of the whole recording. It needs
// neither the recording nor a device.
#pragma once

#include "base/warnings.h"
#include "results/result_folder.h"

namespace dspk {

/// int64 [n, 4]: sample, column, bit, level. Each stretch starts with the levels that it finds.
inline constexpr const char* kLevelsTape = "pending/levels.npy";

/// A template's mean is that of its first few spikes, and of those that were drawn by lot. Each stretch keeps
/// its own first few.
inline constexpr int kFirstAveraged = 5;
/// float32 [n, samples, k]; and int32 [n, 2]: the template, and whether the lot fell on the spike.
inline constexpr const char* kExamplesTape = "pending/examples.npy";
inline constexpr const char* kExampleUnitsTape = "pending/example_units.npy";

/// int64 [n]: counts that add up to the values which did not fit in `file`.
inline std::string clamped_tape(const std::string& file) { return kPending + file + ".clamped.npy"; }

/// Adds the last files to `folder`, and the totals to `run`, whose `pending` goes.
void conclude(ResultFolder& folder, Json& run, Warnings& warnings);

/// The part of that for `edges`.
void conclude_edges(ResultFolder& folder, Json& run);

}  // namespace dspk
