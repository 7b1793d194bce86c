#pragma once

#include <optional>
#include <vector>

#include "base/site.h"

namespace dspk {

/// For each channel, a list of channels in ascending order.
using Neighbours = std::vector<std::vector<int>>;

/// For each channel, a weight for each of its Neighbours.
using Weights = std::vector<std::vector<float>>;

/// None without geometry.
std::optional<double> distance_um(const Site& a, const Site& b);

/// The sites of the same group within `radius_um`, itself included. Without geometry that is the whole group,
/// and without groups either, the site alone. With no radius it is the whole group, or all sites.
Neighbours neighbours_within(const std::vector<Site>& sites, std::optional<double> radius_um);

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
