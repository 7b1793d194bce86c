// Tells bad channels from good ones, by their noise and their likeness to their neighbours.
#pragma once

#include <string>

#include "dsp/excerpts.h"
#include "dsp/neighbours.h"

namespace dspk {

struct Health {
  std::string fault;                  ///< "flat", "dead", "noisy" or "given"; empty for a good channel.
  std::optional<double> noise_ratio;  ///< To its neighbours' median.
  std::optional<double>
      likeness;  ///< How much it carries of what they share: about 1, or 0 if it is cut off.
};

struct HealthRule {
  double noisy_ratio;
  double dead_ratio;
  double dead_likeness;
};

/// Channels that have a fault in `known` keep it, and are nobody's neighbours.
std::vector<Health> judge_channels(const Excerpts& excerpts, const std::vector<Site>& sites,
                                   const HealthRule& rule, std::vector<Health> known, int threads);

}  // namespace dspk
