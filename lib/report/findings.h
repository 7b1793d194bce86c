// What a user should know about a recording and its run, in words.
#pragma once

#include "report/summary.h"

namespace dspk {

struct Finding {
  bool is_worrying;
  std::string text;
};

std::vector<Finding> findings_in(const Summary& summary, const Json& run);

}  // namespace dspk
