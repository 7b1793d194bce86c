// The two stages that turn a signal into matched scores: one in time, one over the probe.
#pragma once

#include <memory>
#include <optional>

#include "stages/peak_finder.h"
#include "stages/stage.h"

namespace dspk {

struct Prototype {
  std::vector<double> samples;
  int trough = 0;
};

/// Correlates each channel with the `given` prototype, or with one learned from the clear peaks under `rule`.
/// A spike's response has the sign of its trough.
std::unique_ptr<Stage> match_in_time(const Stream& stream, const PeakRule& rule,
                                     const std::optional<Prototype>& given);

/// Sums neighbouring channels at a few widths, each in units of its own noise, and keeps the strongest.
std::unique_ptr<Stage> match_in_space(const Stream& stream, const PeakRule& rule);

}  // namespace dspk
