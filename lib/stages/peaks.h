#pragma once

#include <memory>

#include "stages/peak_finder.h"
#include "stages/stage.h"

namespace dspk {

/// Whether `score` passes the threshold only on a lobe of the `larger` one, which is `distance` samples away
/// and within the filter's `ringing`.
bool is_echo_of(float larger, float score, int distance, int ringing, double threshold);

/// False for a score near `damage`, or too weak for how close it lies to the stream's ends.
bool is_credible(const Stream& stream, const std::vector<Range>& damage, int64_t sample, float score,
                 double threshold);

/// Lists the peaks of a stream under `rule`, less those that an earlier filter's ringing explains. Matched
/// scores are in noise units already; another stream's noise is learned.
std::unique_ptr<Stage> find_peaks(const Stream& stream, const PeakRule& rule, bool is_matched);

}  // namespace dspk
