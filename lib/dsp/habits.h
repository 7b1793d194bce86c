// How each channel of a raw signal behaves while it is not damaged, and how often it is.
#pragma once

#include <array>

#include "dsp/excerpts.h"

namespace dspk {

/// A channel that stands still for this much more of the time than the others is as good as flat: its noise
/// level would be so low that the rest of the time were all spikes.
inline constexpr double kStillShare = 0.2;

struct Habits {
  std::array<float, 2> clip{};  ///< The levels from which on it counts as clipped.
  float rest = 0;
  float noise = 0;         ///< Of its fast changes; 0 if it never moves.
  bool is_lively = false;  ///< Whether it seldom repeats a value.
  float still_share = 0;
  std::vector<bool> is_damaged;  ///< For each stretch: whether it is clipped or not finite there.
  bool is_lost = false;          ///< Set by compare_habits().
};

/// Values beyond `largest` count as not finite.
Habits habits_of(const Excerpts& excerpts, int channel, std::array<float, 2> clip, float largest);

/// Marks the channels that are damaged so much more often than the others that all would lose too much time
/// if each fault of theirs were blanked.
void compare_habits(std::vector<Habits>& habits);

}  // namespace dspk
