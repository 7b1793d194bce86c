// What can be said of a chain's checked steps without a recording.
#pragma once

#include "config/json.h"

namespace dspk {

/// Fails if they are in an order that no recording could suit, or if one's work would go unused.
void check_order(const Json& steps, const Place& place);

/// False for a chain that only lists edges.
bool uses_signal(const Json& steps);

}  // namespace dspk
