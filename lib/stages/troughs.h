#pragma once

#include <memory>

#include "stages/peak_finder.h"
#include "stages/stage.h"

namespace dspk {

/// Moves each peak found in `detected` under `rule` onto its trough in `microvolts`, and reads its amplitude
/// there.
std::unique_ptr<Stage> find_troughs(const Stream& microvolts, const Stream& detected, const PeakRule& rule);

}  // namespace dspk
