// The stages that `detect` adds for the method `learned`.
#pragma once

#include "stages/template_fit.h"

namespace dspk {

/// Learns `templates`, and turns matched peaks into spikes. Its signal is match_in_time()'s.
std::unique_ptr<Stage> peel(const Stream& stream, const PeakRule& rule,
                            std::shared_ptr<const SpatialFit> spatial,
                            std::shared_ptr<TemplateFit> templates);

/// Writes each spike's template, and each template's mean waveform in `microvolts`. They were learned in
/// `detected`.
std::unique_ptr<Stage> average_templates(const Stream& microvolts, const Stream& detected, double radius_um,
                                         std::shared_ptr<const TemplateFit> templates);

}  // namespace dspk
