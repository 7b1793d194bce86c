// How each channel of a raw signal behaves while it is not damaged, and how often it is.
#pragma once

#include <array>

#include "dsp/excerpts.h"

namespace dspk {

struct Habits {
  std::array<float, 2> clip{};  ///< The levels from which on it counts as clipped.
  float rest = 0;
  float noise = 0;         ///< Of its fast changes; 0 if it never moves.
  bool is_lively = false;  ///< Whether it seldom repeats a value.
  float still_share = 0;
  float clipped_share = 0;
  float not_finite_share = 0;
  // Set by compare_habits().
  bool is_often_clipped = false;
  bool is_lost = false;  ///< Often not finite.
};

/// Values beyond `largest` count as not finite.
Habits habits_of(const Excerpts& excerpts, int channel, std::array<float, 2> clip, float largest);

/// Marks the channels that are damaged so much more often than the others that all would lose too much time
/// if each fault of theirs were blanked.
void compare_habits(std::vector<Habits>& habits);

}  // namespace dspk
