#pragma once

#include <filesystem>

namespace dspk {

/// Where built kernels are kept: under $XDG_CACHE_HOME or the home folder; or, where that cannot be written,
/// in a private folder under $TMPDIR. Empty if there is no such place.
const std::filesystem::path& cache_folder();

}  // namespace dspk
