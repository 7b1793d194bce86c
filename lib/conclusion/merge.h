#pragma once

#include <vector>

#include "io/records.h"

namespace dspk {

struct Outcome {
  Json record;
  bool is_skipped = false;  ///< Whether the folder had it already.
};

/// Joins the results of all --part runs of one job into `output`. Each of `folders` is a part's, or holds
/// some. They stay as they are.
Outcome merge_parts(const std::vector<std::filesystem::path>& folders, const std::filesystem::path& output,
                    bool force);

}  // namespace dspk
