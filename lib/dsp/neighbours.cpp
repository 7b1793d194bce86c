#include "dsp/neighbours.h"

#include <algorithm>
#include <cmath>

namespace dspk {

bool is_within(const Site& a, const Site& b, std::optional<double> radius_um) {
  constexpr double kRoundingUm = 1e-6;  // So that a site exactly on the radius is always in.
  if (a.group != b.group) return false;
  if (!radius_um) return true;
  const std::optional<double> distance = distance_um(a, b);
  return distance ? *distance <= *radius_um + kRoundingUm : a.group.has_value();
}

Neighbours neighbours_within(const std::vector<Site>& sites, std::optional<double> radius_um) {
  Neighbours neighbours(sites.size());
  for (int i = 0; i < std::ssize(sites); ++i) {
    for (int j = 0; j < std::ssize(sites); ++j) {
      if (i == j || is_within(sites[i], sites[j], radius_um)) neighbours[i].push_back(j);
    }
  }
  return neighbours;
}

std::vector<int> nearest_first(const std::vector<Site>& sites, int site, size_t most) {
  std::vector<std::pair<double, int>> others;
  for (int i = 0; i < std::ssize(sites); ++i) {
    if (i != site && sites[i].group == sites[site].group)
      others.emplace_back(distance_um(sites[site], sites[i]).value_or(std::abs(i - site)), i);
  }
  std::vector<int> result(std::min(most, others.size()));
  std::nth_element(others.begin(), others.begin() + std::ssize(result), others.end());
  std::sort(others.begin(), others.begin() + std::ssize(result));
  for (size_t i = 0; i < result.size(); ++i) result[i] = others[i].second;
  return result;
}

int widest(const Neighbours& neighbours) {
  size_t most = 0;
  for (const std::vector<int>& list : neighbours) most = std::max(most, list.size());
  return static_cast<int>(most);
}

}  // namespace dspk
