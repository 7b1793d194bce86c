#pragma once

#include <memory>

#include "stages/peak_finder.h"
#include "stages/stage.h"

namespace dspk {

/// Lists the peaks of a stream under `rule`, less those that an earlier filter's ringing explains. Matched
/// scores are in noise units already; another stream's noise is learned.
std::unique_ptr<Stage> find_peaks(const Stream& stream, const PeakRule& rule, bool is_matched);

}  // namespace dspk
