// What is printed for people to read.
#pragma once

#include "pipeline/job.h"

namespace dspk {

/// Rows of cells, in aligned columns.
std::string table_text(const std::vector<std::vector<std::string>>& rows);

/// For `info`.
std::string recordings_text(const std::vector<RecordingInfo>& recordings);

/// For --dry-run.
std::string plan_text(const Job& job, const DeviceInfo& device);

/// For --profile, from a run.json.
std::string profile_text(const Json& run);

}  // namespace dspk
