#include "dsp/habits.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>

namespace dspk {
namespace {

float quantile_of(const std::vector<Habits>& habits, float Habits::*measure, double share) {
  std::vector<float> values(habits.size());
  std::transform(habits.begin(), habits.end(), values.begin(), std::mem_fn(measure));
  return quantile(values, share);
}

}  // namespace

Habits habits_of(const Excerpts& excerpts, int channel, std::array<float, 2> clip, float largest) {
  constexpr double kMostRepeats = 0.2;
  Habits habits{.clip = clip};
  std::vector<float> levels;
  int64_t clipped = 0;
  int64_t not_finite = 0;
  int64_t repeats = 0;
  int64_t moving = 0;
  for (const std::span<const float> stretch : excerpts.stretches(channel)) {
    int own_not_finite = 0;
    int own_repeats = 0;
    for (const float x : stretch) own_not_finite += std::abs(x) <= largest ? 0 : 1;
    for (const float x : stretch) clipped += (x <= clip[0] ? 1 : 0) + (x >= clip[1] ? 1 : 0);
    for (size_t t = 1; t < stretch.size(); ++t) own_repeats += stretch[t] == stretch[t - 1] ? 1 : 0;
    not_finite += own_not_finite;
    if (own_not_finite > 0 || own_repeats + 1 == std::ssize(stretch)) continue;
    levels.push_back(stretch[stretch.size() / 2]);
    repeats += own_repeats;
    moving += std::ssize(stretch);
  }
  const std::vector<float>& values = excerpts.channels[channel];
  habits.rest = levels.empty() && not_finite == 0 ? values[0] : quantile(levels, 0.5);
  std::vector<float> noise = block_levels(excerpts.changes(channel, fast_lag(excerpts.rate_hz)));
  std::erase_if(noise, [&](float level) { return !(level > 0 && level <= largest); });
  habits.noise = quantile(noise, 0.5);
  habits.is_lively = moving > 0 && static_cast<double>(repeats) <= kMostRepeats * static_cast<double>(moving);
  habits.still_share = 1 - static_cast<float>(moving) / static_cast<float>(values.size());
  habits.clipped_share = static_cast<float>(clipped) / static_cast<float>(values.size());
  habits.not_finite_share = static_cast<float>(not_finite) / static_cast<float>(values.size());
  return habits;
}

void compare_habits(std::vector<Habits>& habits) {
  constexpr float kOften = 0.05F;
  constexpr float kVeryOften = 0.2F;
  const float usually_clipped = quantile_of(habits, &Habits::clipped_share, 0.5);
  const float all_not_finite = quantile_of(habits, &Habits::not_finite_share, 0);
  const float all_still = quantile_of(habits, &Habits::still_share, 0);
  for (Habits& own : habits) {
    own.is_often_clipped = own.clipped_share > usually_clipped + kOften;
    own.is_lost = own.not_finite_share > all_not_finite + kVeryOften;
    own.is_lively = own.is_lively && !own.is_lost && own.still_share <= all_still + kVeryOften;
  }
}

}  // namespace dspk
