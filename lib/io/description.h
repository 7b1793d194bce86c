// What the user says about a recording: the config's `input`, and for a file without metadata also its
// sidecar, `rec.json` beside `rec.bin`.
#pragma once

#include <set>

#include "config/settings.h"
#include "io/recording.h"

namespace dspk {

/// The schema of a config's `input`.
Json input_schema();

struct Description {
  Settings settings;  ///< The config's keys, and the sidecar's where the config has none.
  std::optional<std::filesystem::path> sidecar;
  std::set<std::string> sidecar_keys;

  /// Where `key` was written.
  Place place(const std::string& key) const;
};

/// Adds the keys of the sidecar of `path`, if it has one, to `input` and `description`. `path` may name the
/// sidecar itself. Returns the data file, or the sidecar if that stands alone.
std::filesystem::path merge_sidecar(const std::filesystem::path& path, Json& input, Description& description);

/// Lays the description over what the file's own metadata said.
void apply_description(const Description& description, RecordingInfo& info);

/// The types that the device unpacks.
Json dtype_schema();

}  // namespace dspk
