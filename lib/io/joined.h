#pragma once

#include "base/warnings.h"
#include "io/recording.h"

namespace dspk {

/// The samples between the end of `earlier` and the start of `later`, negative if they overlap; none unless
/// the second goes on from the first in one acquisition.
std::optional<int64_t> gap_between(const RecordingInfo& earlier, const RecordingInfo& later);

/// One recording from several that match. Files of one acquisition lie where its clock puts them, with
/// overlaps dropped and gaps bridged; others lie end to end.
std::unique_ptr<Recording> join(std::vector<std::unique_ptr<Recording>> recordings, Warnings& warnings);

}  // namespace dspk
