// Whether two records are of the same job.
#pragma once

#include "io/records.h"

namespace dspk {

/// The part of a record that decides its results, apart from the fit. It compares the same whatever the order
/// of its keys, and wherever the results go.
nlohmann::json deciding(const Json& record);

/// The first place, as a JSON pointer, at which two values differ.
std::optional<std::string> first_difference(const nlohmann::json& a, const nlohmann::json& b);

/// What sets `earlier` apart from `job`, which names a fit only if it is given one.
std::optional<std::string> difference(const Json& earlier, const Json& job);

/// The record in `folder`, if that is intact and has all that `job` would make. Fails if it is another job's.
std::optional<Json> finished_result(const std::filesystem::path& folder, const Json& job);

}  // namespace dspk
