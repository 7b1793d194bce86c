// What a user should know about a recording and its run, in words.
#pragma once

#include "report/summary.h"

namespace dspk {

/// From here on a run warns.
inline constexpr double kWorryingBlankedPercent = 1;

struct Finding {
  bool is_worrying;
  std::string text;
};

/// The worrying ones first.
std::vector<Finding> findings_in(const Summary& summary, const Json& run);

}  // namespace dspk
