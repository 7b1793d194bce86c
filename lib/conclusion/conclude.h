// The last step of a run or a merge: what can only be made from the tapes of the whole recording. It needs
// neither the recording nor a device.
#pragma once

#include "base/warnings.h"
#include "results/result_folder.h"

namespace dspk {

inline constexpr const char* kReport = "report.html";

/// Before the work: fails if files of others are in the way of those that it will make.
void claim_conclusion(ResultFolder& folder, const Json& run);

/// Adds the last files to `folder`, and the totals and `warnings` to `run`, whose `pending` goes.
void conclude(ResultFolder& folder, Json& run, Warnings& warnings, bool makes_report = true);

/// The part of that for `edges`.
void conclude_edges(ResultFolder& folder, Json& run);

}  // namespace dspk
