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

/// What match_in_space() has learned, once it is prepared.
struct SpatialFit {
  std::vector<float> noise;   ///< Of each channel of its input; 0 for a flat one.
  std::vector<Weights> sets;  ///< For each width, over the rule's neighbours.
};

/// Sums neighbouring channels at a few widths, each in units of its own noise, and keeps the strongest.
/// `learned` may be null.
std::unique_ptr<Stage> match_in_space(const Stream& stream, const PeakRule& rule,
                                      std::shared_ptr<SpatialFit> learned);

}  // namespace dspk
