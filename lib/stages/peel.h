// The stage that `detect` adds for the method `learned`.
#pragma once

#include "stages/template_fit.h"

namespace dspk {

/// Learns `templates`, and turns matched peaks into spikes. Its signal is match_in_time()'s.
std::unique_ptr<Stage> peel(const Stream& stream, const PeakRule& rule,
                            std::shared_ptr<const SpatialFit> spatial,
                            std::shared_ptr<TemplateFit> templates);

}  // namespace dspk
