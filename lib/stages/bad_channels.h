#pragma once

#include "stages/chain.h"

namespace dspk {

/// Lists in `run` what the chain's `bad_channels` steps found, if it has any.
void report_bad_channels(const Findings& findings, Json& run);

}  // namespace dspk
