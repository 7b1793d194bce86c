#pragma once

#include "stages/template_fit.h"

namespace dspk {

/// Keeps a few waveforms in `microvolts` of each cluster of spikes, for its mean. With `templates`, which
/// were learned in `detected`, it also writes each spike's.
std::unique_ptr<Stage> keep_examples(const Stream& microvolts, const Stream& detected, double radius_um,
                                     std::shared_ptr<const TemplateFit> templates);

}  // namespace dspk
