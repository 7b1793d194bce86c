#pragma once

#include <memory>

#include "stages/stage.h"

namespace dspk {

/// Fits a point source to each spike in a stream with geometry, and writes spike_positions.npy.
std::unique_ptr<Stage> find_positions(const Stream& microvolts);

}  // namespace dspk
