#pragma once

#include <array>
#include <optional>

namespace dspk {

/// Where a channel records, as far as is known.
struct Site {
  std::optional<std::array<double, 2>> position_um;
  std::optional<int> group;  ///< Shank or tetrode.
};

}  // namespace dspk
