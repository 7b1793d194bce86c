#pragma once

#include "io/formats/hdf5.h"
#include "io/recording.h"

namespace dspk {

/// Reads a dataset of samples × channels, by the quickest way that its storage allows. Sets the dtype in
/// `info`.
std::unique_ptr<Recording> open_dataset(RecordingInfo info, const Hdf5Object& data, int threads);

}  // namespace dspk
