#pragma once

#include <memory>

#include "stages/peak_finder.h"
#include "stages/stage.h"

namespace dspk {

/// Writes the time, channel, score and amplitude of the spikes that were found in `detected`.
std::unique_ptr<Stage> list_spikes(const Stream& microvolts, const Stream& detected, const PeakRule& rule);

}  // namespace dspk
