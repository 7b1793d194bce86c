// A whole config: from a file or a preset, through the command line's overrides, to checked settings.
#pragma once

#include <string>
#include <vector>

#include "config/settings.h"

namespace dspk {

inline constexpr size_t kMaxSteps = 64;

struct Config {
  Json values;  ///< Checked, with defaults filled in and absolute paths.
  Place place;
  std::filesystem::path file;  ///< Empty for a preset.

  Settings operator[](const std::string& section) { return {values.at(section), place / section}; }
};

/// The schema of a config, given those of its `input` and of a step.
Json config_schema(const Json& input, const Json& step);

/// `source` is a file or the name of a preset; `overrides` are the arguments of --set.
Config load_config(const std::string& source, const std::vector<std::string>& overrides, const Json& schema);

/// The text of a preset. Fails if there is none of that name.
std::string_view preset_text(const std::string& name);

}  // namespace dspk
