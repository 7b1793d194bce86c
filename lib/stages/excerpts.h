#pragma once

#include "dsp/excerpts.h"
#include "stages/stage.h"

namespace dspk {

/// Stretches of `stream`, which is the input of the stage that is being fitted, spread over the fit's pieces.
Excerpts take_excerpts(Device& device, Fit& fit, const Stream& stream);

}  // namespace dspk
