// What can be said of a chain's checked steps without a recording.
#pragma once

#include "config/json.h"

namespace dspk {

/// Fails if they are in an order that no recording could suit, or if one's work would go unused.
void check_order(const Json& steps, const Place& place);

/// False for a chain that only lists edges.
bool uses_signal(const Json& steps);

bool finds_spikes(const Json& steps);

/// Whether a `save` writes to standard output.
bool pipes_traces(const Json& steps);

/// Whether any step writes to the result folder.
bool writes_files(const Json& steps);

}  // namespace dspk
