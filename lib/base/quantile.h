#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace dspk {

/// The value that this share of `values` lies below; 0 if there are none.
template <class T>
T quantile(std::vector<T> values, double share) {
  if (values.empty()) return 0;
  const auto chosen = values.begin() + std::llround(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), chosen, values.end());
  return *chosen;
}

}  // namespace dspk
