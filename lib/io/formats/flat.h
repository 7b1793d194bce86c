// Recordings whose samples lie in one file as one plain array.
#pragma once

#include "base/warnings.h"
#include "io/recording.h"

namespace dspk {

/// Reads `info.samples` from `info.path`, after `header_bytes`. With no samples, there is only `info`.
std::unique_ptr<Recording> open_flat(RecordingInfo info, int64_t header_bytes);

/// The number of whole `unit`s of bytes in a file whose shape its metadata settles. Warns of any rest, which
/// a crash leaves, and fails if there is none.
int64_t whole_units(const std::filesystem::path& path, int64_t header_bytes, int64_t unit,
                    Warnings& warnings);

}  // namespace dspk
