// How much evidence a spike needs, given how often the recording's templates fire and how often noise passes
// for them.
#pragma once

#include <vector>

namespace dspk {

/// The default threshold of the method `learned`, which scores are fitted to.
inline constexpr double kLearnedThreshold = 4;
/// Peaks from this matched score on are learned from. Lower, and noise gives templates that find more noise.
inline constexpr float kLearningScore = 4.5F;
/// 1 / variance of a spike's amplitude against its template's.
inline constexpr float kAmplitudeStiffness = 25;

struct Template {
  int home = 0;  ///< The channel that it was found on.
  float sign = 0;
  double rate_hz = 0;           ///< In the fit.
  std::vector<float> features;  ///< For each channel of its home's patch.

  float norm() const;
  /// Added to a squared score: a template that fires often needs less evidence.
  float prior() const;
  /// Peaks of noise have a shape too.
  bool may_be_noise() const;
};

/// What comes off the scores.
struct Penalties {
  float of_template = 0;
  float of_generic = 0;  ///< More, since noise has many more ways to pass for the generic prototype.
};

/// Whether most spikes have no template, so that the few there are would often be fitted to other neurons'
/// spikes. `peak_rate_hz` is that of all peaks that were learned from.
bool are_too_few(const std::vector<Template>& templates, double peak_rate_hz, int channels);

/// `noise` is that of a template's product.
Penalties penalties_for(const std::vector<Template>& templates, float noise, double peak_rate_hz,
                        int channels);

}  // namespace dspk
