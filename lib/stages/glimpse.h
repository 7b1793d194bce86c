// A short stretch of the signal, for the report.
#pragma once

#include "stages/chain.h"

namespace dspk {

/// Calls `add_steps`, and adds the stages that keep the same stretch before them and after them.
void with_glimpses(Chain& chain, const std::function<void()>& add_steps);

}  // namespace dspk
