#pragma once

#include "stages/chain.h"

namespace dspk {

/// Adds the stage that writes blanked.npy, if the chain has a `blank` or the recording has gaps.
void add_damage_list(Chain& chain);

}  // namespace dspk
