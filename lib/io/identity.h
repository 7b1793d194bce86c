// How a recording is named and described to users, and known again.
#pragma once

#include "io/recording.h"

namespace dspk {

/// Some formats give every recording's file the same name, and only the folder says something.
bool has_stock_name(const std::filesystem::path& path);

/// What `{name}` stands for: readable, and different for different recordings.
std::string recording_name(const RecordingInfo& info);

/// What `info --json` prints.
Json describe(const RecordingInfo& info);

/// The same, with what shows a change: the files' size, their time, and a digest of a few pieces. Paths are
/// resolved.
Json input_identity(const RecordingInfo& info);

}  // namespace dspk
