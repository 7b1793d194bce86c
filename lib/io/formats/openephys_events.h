// The TTL events of an Open Ephys recording.
#pragma once

#include "io/recording.h"

namespace dspk {

/// The file beside a continuous.dat, or in a folder of events, that has the sample numbers; if it is there.
std::optional<std::filesystem::path> sample_numbers_in(const std::filesystem::path& folder);

/// Adds the lines that are on the clock of the stream `info`. `path` is its structure.oebin, and `streams`
/// names the folders of all continuous streams.
void add_events(const std::filesystem::path& path, const Json& structure,
                const std::vector<std::string>& streams, const std::optional<std::string>& stream_name,
                RecordingInfo& info);

}  // namespace dspk
