#pragma once

#include "base/warnings.h"
#include "io/formats/spikeglx_meta.h"
#include "io/recording.h"

namespace dspk {

/// Fills in the columns of a Neuropixels stream, and returns its band: "ap" or "lf".
std::string describe_imec(const Meta& meta, RecordingInfo& info, Warnings& warnings);

}  // namespace dspk
