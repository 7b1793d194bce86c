// Nothing checks a description that was typed by hand but the samples themselves.
#pragma once

#include "io/recording.h"

namespace dspk {

/// Warns if the start of a raw, time-major file looks as if its `dtype` or its `channels` were wrong.
void doubt_description(const Recording& recording, Warnings& warnings);

}  // namespace dspk
