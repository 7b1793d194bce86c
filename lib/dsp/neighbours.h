#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/site.h"

namespace dspk {

/// For each channel, a list of channels: ascending, unless its maker says otherwise.
using Neighbours = std::vector<std::vector<int>>;

/// For each channel, a weight for each of its Neighbours.
using Weights = std::vector<std::vector<float>>;

/// Whether two sites are of one group and within `radius_um`. Without geometry, all of a group are, and
/// without groups either, none. With no radius, only the group counts.
bool is_within(const Site& a, const Site& b, std::optional<double> radius_um);

/// For each site, itself and those for which is_within() holds.
Neighbours neighbours_within(const std::vector<Site>& sites, std::optional<double> radius_um);

/// The other sites of its group, by distance; without geometry, by distance in the list.
std::vector<int> nearest_first(const std::vector<Site>& sites, int site, size_t most = SIZE_MAX);

/// The length of the longest list.
int widest(const Neighbours& neighbours);

/// The lists one after another, each padded to the longest.
template <class T>
std::vector<T> padded(const std::vector<std::vector<T>>& lists, int width, T padding) {
  std::vector<T> table;
  for (const std::vector<T>& list : lists) {
    table.insert(table.end(), list.begin(), list.end());
    table.insert(table.end(), width - list.size(), padding);
  }
  return table;
}

}  // namespace dspk
