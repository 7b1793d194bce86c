// Learns a recording's own templates, from its matched peaks.
#pragma once

#include "stages/matcher.h"

namespace dspk {

struct TemplateFit {
  std::unique_ptr<Matcher> matcher;  ///< None where there are no templates.
  std::vector<Template> templates;
  Penalties penalties;
  float noise_energy = 1;  ///< Of a feature where there is no spike.
};

/// Samples that a template's waveform has to either side.
int template_reach(const Stream& stream);

/// `fit` is that of a stage which reads match_in_time()'s signal, and the peaks of match_in_space()'s.
TemplateFit fit_templates(Device& device, Fit& fit, const Stream& stream, const PeakRule& rule,
                          const SpatialFit& spatial);

}  // namespace dspk
