#pragma once

#include <string>
#include <vector>

namespace dspk {

/// The paths in the file that --from-list names: one a line, or with a NUL after each.
std::vector<std::string> listed_recordings(const std::string& list);

}  // namespace dspk
