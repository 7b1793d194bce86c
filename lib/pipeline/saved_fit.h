// All that a job has learned, as a file from which it or another can go on without learning.
#pragma once

#include "stages/chain.h"

namespace dspk {

inline constexpr const char* kFitFile = "fit/fit.cbor";

struct SavedFit {
  nlohmann::json job;  ///< That learned it, as deciding() gives it.
  Findings findings;
  std::vector<std::string> warnings;
  nlohmann::json lessons;  ///< By stage, and by name.

  /// One CBOR item, and then its digest.
  std::string bytes() const;
  static SavedFit read(const std::filesystem::path& path);

  /// Fails unless `other`, in the same form as `job`, has the same steps and the same kind of columns.
  void check_suits(const nlohmann::json& other, const Place& place) const;
};

/// The digest at the end of a fit's bytes.
std::string fit_digest(std::string_view bytes);

}  // namespace dspk
