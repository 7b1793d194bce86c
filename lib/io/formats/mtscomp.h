#pragma once

#include "io/formats/format.h"

namespace dspk {

/// Opens the .cbin, or with only a header the .ch, that lies beside `opening.path`. `described` is what a
/// SpikeGLX .meta says about it, if there is one.
std::unique_ptr<Recording> open_mtscomp(const Opening& opening,
                                        const std::optional<RecordingInfo>& described);

}  // namespace dspk
