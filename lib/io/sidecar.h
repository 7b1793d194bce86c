// The sidecar of a raw file: `rec.json` beside `rec.bin`, with the keys of a config's `input`.
#pragma once

#include <filesystem>
#include <optional>
#include <set>

#include "config/settings.h"

namespace dspk {

struct Description {
  Settings settings;  ///< The config's keys, and the sidecar's where the config has none.
  std::optional<std::filesystem::path> data;
  std::optional<std::filesystem::path> sidecar;
  std::set<std::string> sidecar_keys;

  /// Where `key` was written.
  Place place(const std::string& key) const;
};

/// Finds the data file and the sidecar from `input.path`, which may name either, and adds the sidecar's keys
/// to `input`.
Description merge_sidecar(Json& input, const Place& place);

}  // namespace dspk
