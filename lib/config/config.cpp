#include "config/config.h"

#include "base/embedded.h"
#include "base/text.h"
#include "config/overrides.h"
#include "config/schema.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

std::string preset_suggestion(const std::string& name) {
  std::vector<std::string> names;
  for (const auto& preset : preset_files()) names.push_back(preset.first);
  return suggestion(folded(name), names);
}

void anchor_paths(Json& config, const fs::path& folder) {
  const auto anchor = [&](Json& path) {
    if (path.is_string() && !path.get<std::string>().empty() && path != kStandardStream)
      path = (folder / path.get<std::string>()).string();
  };
  for (const auto& [section, key] :
       {std::pair{"input", "path"}, {"input", "probe"}, {"input", "files"}, {"output", "dir"}}) {
    if (!config.contains(section) || !config[section].contains(key)) continue;
    // A value that is not a list iterates as itself.
    for (Json& path : config[section][key]) anchor(path);
  }
}

}  // namespace

Json config_schema(const Json& input, const Json& step) {
  const Json fit = type::object({{"seconds", type::positive(3600),
                                  "How much of the recording is learned from, in pieces spread over it. "
                                  "By default 1000 / channels, but from 2 to 30, and more at low rates."}});
  const Json output = type::object(
      {{"dir", type::text(),
        "The result folder; by default `{name}.dspk` in the working directory. "
        "`{name}` stands for a name made "
        "from the recording's path."},
       {"phy", type::boolean(), "Also writes `phy/`, which Phy and SpikeInterface open.", false}});
  Json schema = {{"$schema", "https://json-schema.org/draft/2020-12/schema"}, {"title", "dspk-cli config"}};
  schema.update(type::object({
      {"$schema", type::text(), "For editors: where this schema is saved."},
      {"input", input, "The recording. These keys win over those of its sidecar.", Json::object()},
      required("chain", type::list(step, 1, kMaxSteps), "The steps to run, in order."),
      {"fit", fit, "What is learned before the recording is streamed.", Json::object()},
      {"output", output, "Where results go.", Json::object()},
  }));
  return schema;
}

std::string_view preset_text(const std::string& name) {
  const auto preset = preset_files().find(folded(name));
  if (preset == preset_files().end()) {
    throw Error(Blame::config, "there is no preset '{}'; {}", name, preset_suggestion(name));
  }
  return preset->second;
}

Config load_config(const std::string& source, const std::vector<std::string>& overrides, const Json& schema) {
  Config config{.place = {source}};
  std::error_code unreadable;
  const auto of_recordings = {".bin", ".dat", ".cbin", ".meta", ".npy", ".nwb", ".oebin", ".rhd"};
  if (std::count(of_recordings.begin(), of_recordings.end(), folded(fs::path(source).extension().string())) >
          0 ||
      (fs::is_directory(source, unreadable) && !preset_files().contains(folded(source))))
    config.place.fail(
        "is no config. Put a config or a preset before the recording, as in: dspk-cli run probe RECORDING");
  if (fs::exists(source, unreadable) && !fs::is_directory(source)) {
    config.file = fs::absolute(source);
    config.values = read_json(config.place);
  } else if (preset_files().contains(folded(source))) {
    config.values = parse_json(preset_text(source), config.place);
  } else {
    config.place.fail("neither a config file nor a preset; for a preset, {}", preset_suggestion(source));
  }
  if (!config.values.is_object()) config.place.fail("a config is an object in {{ }}; see `dspk-cli presets`");

  anchor_paths(config.values, config.file.parent_path());
  for (const std::string& assignment : overrides) apply_override(config.values, assignment);
  anchor_paths(config.values, fs::current_path());
  if (!overrides.empty()) config.place.file += " with --set";
  config.values = checked(config.values, schema, config.place);
  config.values.erase("$schema");
  return config;
}

}  // namespace dspk
