// The report's figures, as HTML.
#pragma once

#include "report/summary.h"
#include "results/clusters.h"

namespace dspk {

inline constexpr int kPageWidth = 1080;

/// The sites; and beside them, if there are spikes, each one's noise and rate.
std::string probe_figure(const Summary& summary);
std::string drift_figure(const Summary& summary);
std::string rate_figure(const Summary& summary);
std::string waveform_figure(const Summary& summary, const SpikeClusters& clusters);
std::string score_figure(const Summary& summary);
/// Empty if the result has no signal.
std::string trace_figure(const Summary& summary, const ResultFolder& folder, const Json& run);

}  // namespace dspk
