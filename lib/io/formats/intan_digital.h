// The digital inputs of an Intan recording, in each of its layouts.
#pragma once

#include "io/formats/intan_header.h"
#include "io/recording.h"

namespace dspk {

/// `path` is the file that has the header. Empty if no digital input is enabled.
std::vector<DigitalInput> intan_digital_inputs(const std::filesystem::path& path, const IntanHeader& header);

}  // namespace dspk
