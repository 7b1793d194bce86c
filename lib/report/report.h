#pragma once

#include "results/clusters.h"

namespace dspk {

/// The page report.html, which has no scripts and loads nothing. `clusters` is empty without detect.
std::string report_page(const ResultFolder& folder, const Json& run, const SpikeClusters& clusters);

}  // namespace dspk
