#pragma once

#include <memory>

#include "dsp/neighbours.h"
#include "stages/stage.h"

namespace dspk {

inline constexpr int kMaxLocalPool = 256;

/// For each channel, those of its group beyond `inner_um` and within `radius_um`; or else the five nearest
/// beyond `inner_um`.
Neighbours rings(const std::vector<Site>& sites, double inner_um, double radius_um);

// These take from each channel the mean or median of its own pool, if that is not empty.
std::unique_ptr<Stage> local_mean(const Stream& stream, Neighbours pools);
std::unique_ptr<Stage> local_median(const Stream& stream, Neighbours pools);

}  // namespace dspk
