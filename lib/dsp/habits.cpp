#include "dsp/habits.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "base/quantile.h"

namespace dspk {

Habits habits_of(const Excerpts& excerpts, int channel, std::array<float, 2> clip, float largest) {
  constexpr double kMostRepeats = 0.2;
  Habits habits{.clip = clip};
  std::vector<float> levels;
  int64_t repeats = 0;
  int64_t moving = 0;
  for (const std::span<const float> stretch : excerpts.stretches(channel)) {
    int not_finite = 0;
    int clipped = 0;
    int own_repeats = 0;
    for (const float x : stretch) not_finite += std::abs(x) <= largest ? 0 : 1;
    for (const float x : stretch) clipped += (x <= clip[0] ? 1 : 0) + (x >= clip[1] ? 1 : 0);
    for (size_t t = 1; t < stretch.size(); ++t) own_repeats += stretch[t] == stretch[t - 1] ? 1 : 0;
    // A spike is clipped for less than a tenth of a stretch.
    habits.is_damaged.push_back(not_finite > 0 || 10L * clipped > std::ssize(stretch));
    if (habits.is_damaged.back() || own_repeats + 1 == std::ssize(stretch)) continue;
    levels.push_back(stretch[stretch.size() / 2]);
    repeats += own_repeats;
    moving += std::ssize(stretch);
  }
  const std::vector<float>& values = excerpts.channels[channel];
  habits.rest = levels.empty() && std::abs(values[0]) <= largest ? values[0] : quantile(levels, 0.5);
  std::vector<float> noise = block_levels(excerpts.changes(channel, fast_lag(excerpts.rate_hz)));
  std::erase_if(noise, [&](float level) { return !(level > 0 && level <= largest); });
  habits.noise = quantile(noise, 0.5);
  habits.is_lively = moving > 0 && static_cast<double>(repeats) <= kMostRepeats * static_cast<double>(moving);
  habits.still_share = 1 - static_cast<float>(moving) / static_cast<float>(values.size());
  return habits;
}

void compare_habits(std::vector<Habits>& habits) {
  const size_t stretches = habits[0].is_damaged.size();
  std::vector<size_t> damaged(stretches);
  float all_still = 1;
  for (const Habits& own : habits) {
    for (size_t i = 0; i < stretches; ++i) damaged[i] += own.is_damaged[i] ? 1 : 0;
    all_still = std::min(all_still, own.still_share);
  }
  for (Habits& own : habits) {
    size_t among_few = 0;
    size_t not_with_all = 0;
    for (size_t i = 0; i < stretches; ++i) {
      among_few += own.is_damaged[i] && 4 * damaged[i] <= habits.size() ? 1 : 0;
      not_with_all += own.is_damaged[i] && damaged[i] < habits.size() ? 1 : 0;
    }
    // Of a few channels, each is worth more time.
    own.is_lost = among_few * std::min<size_t>(habits.size(), 10) > stretches || 2 * not_with_all > stretches;
    own.is_lively = own.is_lively && !own.is_lost && own.still_share <= all_still + kStillShare;
  }
}

}  // namespace dspk
