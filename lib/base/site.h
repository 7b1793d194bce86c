#pragma once

#include <array>
#include <cmath>
#include <optional>

namespace dspk {

/// Where a channel records, as far as is known.
struct Site {
  std::optional<std::array<double, 2>> position_um;
  std::optional<int> group;  ///< Shank or tetrode.

  /// Whether anything tells which sites are its neighbours.
  bool is_placed() const { return position_um || group; }
};

/// None unless both have a position.
inline std::optional<double> distance_um(const Site& a, const Site& b) {
  if (!a.position_um || !b.position_um) return std::nullopt;
  const double dx = (*a.position_um)[0] - (*b.position_um)[0];
  const double dy = (*a.position_um)[1] - (*b.position_um)[1];
  return std::sqrt(dx * dx + dy * dy);
}

}  // namespace dspk
