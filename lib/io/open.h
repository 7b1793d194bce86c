#pragma once

#include "base/warnings.h"
#include "config/settings.h"
#include "io/recording.h"

namespace dspk {

/// Opens the file `input.path`, or joins `input.files`. The keys of a sidecar are written into `input`.
std::unique_ptr<Recording> open_recording(Json& input, const Place& place, int threads, Warnings& warnings);

/// The samples that `start_s` and `end_s` select. Fails if there are none.
Range selected_samples(const RecordingInfo& info, const Settings& input, Warnings& warnings);

}  // namespace dspk
