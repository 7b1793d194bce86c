// Raw binary recordings, described by the config, by a sidecar, or by both.
#pragma once

#include "config/schema.h"
#include "io/recording.h"

namespace dspk {

/// The keys that describe a raw file.
std::vector<Key> raw_keys();

std::unique_ptr<Recording> open_raw(Json& input, const Place& place, Warnings& warnings);

}  // namespace dspk
