#include "dsp/neighbours.h"

#include <algorithm>
#include <cmath>

namespace dspk {

std::optional<double> distance_um(const Site& a, const Site& b) {
  if (!a.position_um || !b.position_um) return std::nullopt;
  const double dx = (*a.position_um)[0] - (*b.position_um)[0];
  const double dy = (*a.position_um)[1] - (*b.position_um)[1];
  return std::sqrt(dx * dx + dy * dy);
}

Neighbours neighbours_within(const std::vector<Site>& sites, std::optional<double> radius_um) {
  constexpr double kRoundingUm = 1e-6;  // So that a site exactly on the radius is always in.
  const auto are_near = [&](const Site& a, const Site& b) {
    if (a.group != b.group) return false;
    if (!radius_um) return true;
    const std::optional<double> distance = distance_um(a, b);
    return distance ? *distance <= *radius_um + kRoundingUm : a.group.has_value();
  };
  Neighbours neighbours(sites.size());
  for (int i = 0; i < std::ssize(sites); ++i) {
    for (int j = 0; j < std::ssize(sites); ++j) {
      if (i == j || are_near(sites[i], sites[j])) neighbours[i].push_back(j);
    }
  }
  return neighbours;
}

int widest(const Neighbours& neighbours) {
  size_t most = 0;
  for (const std::vector<int>& list : neighbours) most = std::max(most, list.size());
  return static_cast<int>(most);
}

}  // namespace dspk
