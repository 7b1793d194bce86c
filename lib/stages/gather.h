#pragma once

#include <memory>

#include "stages/stage.h"

namespace dspk {

/// Copies these `channels` of a stream, in their order.
std::unique_ptr<Stage> gather(Stream stream, const std::vector<int>& channels);

}  // namespace dspk
