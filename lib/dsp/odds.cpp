#include "dsp/odds.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "dsp/components.h"

namespace dspk {
namespace {

constexpr double kEvenRateHz = 0.9;
// With the default threshold, the first asks as much as `matched` does, and the second lets a third as much
// noise pass.
constexpr double kLeastGenericPenalty = 0.5;
constexpr double kMostGenericPenalty = 0.75;
constexpr double kMostFalseShare = 0.0115;
constexpr double kMostCaution = 0.6;

/// How often noise in the band of spikes passes a score on one channel, by Rice's formula; measured at 4.5.
double noise_rate_hz(double score) { return 0.11 * std::exp((4.5 * 4.5 - score * score) / 2); }

/// The product with a template, in units of its noise, that gives this score.
double product_for(const Template& own, float noise, double score) {
  const double norm = own.norm() / noise;
  const double gain = std::max(score * score - own.prior(), 0.0);
  return (std::sqrt((gain + kAmplitudeStiffness) * (norm * norm + kAmplitudeStiffness)) -
          kAmplitudeStiffness) /
         norm;
}

double total_rate_hz(const std::vector<Template>& templates) {
  double sum = 0;
  for (const Template& own : templates) sum += own.rate_hz;
  return sum;
}

/// Like templates, of one home or of several, fire on the same noise. This is the share that each adds.
double distinct_share(const Template& own) { return std::ssize(own.features) > 8L * kComponents ? 0.3 : 0.5; }

}  // namespace

float Template::norm() const {
  return std::sqrt(std::inner_product(features.begin(), features.end(), features.begin(), 0.0F));
}

float Template::prior() const { return static_cast<float>(2 * std::log(rate_hz / kEvenRateHz)); }

bool Template::may_be_noise() const {
  return norm() < kLearningScore + 1 && rate_hz < 3 * noise_rate_hz(kLearningScore);
}

bool are_too_few(const std::vector<Template>& templates, double peak_rate_hz, int channels) {
  return 2 * total_rate_hz(templates) < peak_rate_hz - 6 * channels * noise_rate_hz(kLearningScore);
}

Penalties penalties_for(const std::vector<Template>& templates, float noise, double peak_rate_hz,
                        int channels) {
  // The prototype is trusted more where many spikes have no template, as in a very short recording.
  const double left_hz = peak_rate_hz - total_rate_hz(templates);
  const double excess = std::max(1.0, left_hz / channels / (3 * noise_rate_hz(kLearningScore)));
  const double generic =
      std::max(kLeastGenericPenalty, kMostGenericPenalty - std::log(excess) / kLearningScore);

  // Where spikes are few, the same noise makes up more of the list, so all need more evidence.
  const auto false_rate_hz = [&](double caution) {
    double sum = channels * noise_rate_hz(kLearnedThreshold + caution + kMostGenericPenalty);
    for (const Template& own : templates)
      sum += distinct_share(own) * noise_rate_hz(product_for(own, noise, kLearnedThreshold + caution));
    return sum;
  };
  double caution = 0;
  while (caution < kMostCaution && false_rate_hz(caution) > kMostFalseShare * peak_rate_hz) caution += 0.01;
  return {static_cast<float>(caution), static_cast<float>(generic + caution)};
}

}  // namespace dspk
