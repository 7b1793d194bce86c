#pragma once

#include "stages/writer.h"

namespace dspk {

/// Writes the time, channel, score and amplitude of the spikes that were found in `detected`.
std::unique_ptr<Stage> list_spikes(const Stream& microvolts, const Stream& detected, double threshold);

}  // namespace dspk
