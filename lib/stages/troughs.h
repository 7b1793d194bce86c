#pragma once

#include <memory>

#include "stages/peak_finder.h"
#include "stages/stage.h"

namespace dspk {

/// The last stage of `detect`. Moves each peak found in `detected` under `rule` onto its trough in
/// `microvolts`, reads its amplitude there, and writes the spike files.
std::unique_ptr<Stage> find_troughs(const Stream& microvolts, const Stream& detected, const PeakRule& rule);

}  // namespace dspk
