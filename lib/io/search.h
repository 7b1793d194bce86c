// Finds the recordings in a folder, or the streams in a file.
#pragma once

#include "config/settings.h"

namespace dspk {

/// For each recording under `input.path`, a copy of `input` that names it, sorted by path. Takes the streams
/// that `input.stream` names, or else those of `input.band`. One that cannot be read is kept, so that opening
/// it reports why. Fails if there is none.
std::vector<Json> find_recordings(const Json& input, const Place& place);

}  // namespace dspk
