#include "stages/chain.h"

namespace dspk {

int Chain::attach(std::unique_ptr<Stage> stage, const std::string& part, int input, int spike_input) {
  nodes.push_back({part.empty() ? step : step + "/" + part, std::move(stage), input, spike_input});
  return static_cast<int>(nodes.size()) - 1;
}

void Chain::append(std::unique_ptr<Stage> stage) {
  signal = attach(std::move(stage), "", signal);
  if (!stream().is_whitened) microvolts = signal;
}

void Chain::learns_from(const Stream& from) {
  lowest_learning_rate_hz = std::min(lowest_learning_rate_hz.value_or(from.rate_hz), from.rate_hz);
}

Neighbours Chain::neighbours(const Stream& in, std::optional<double> radius_um) {
  const Site& site = in.channels.front().site;
  if (radius_um && !site.position_um && in.size() > 1) {
    if (site.group) {
      spdlog::info(
          "step {}: with no positions_um, radius_um is skipped, and a group's channels are neighbours", step);
    } else {
      warnings.add(
          "step {}: with no positions_um or groups, radius_um is skipped, and each channel stands alone",
          step);
    }
  }
  return neighbours_within(in.sites(), radius_um);
}

}  // namespace dspk
