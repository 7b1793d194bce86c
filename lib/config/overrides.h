#pragma once

#include <string>

#include "config/json.h"

namespace dspk {

/// Applies one `--set KEY=VALUE` to a config that is not checked yet. KEY is a dotted path that may start
/// with the name of a step; VALUE is JSON, or else text.
void apply_override(Json& config, const std::string& assignment);

}  // namespace dspk
