#include <spdlog/spdlog.h>

#include "base/text.h"
#include "config/schema.h"
#include "io/description.h"
#include "io/paths.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

Json sidecar_schema() {
  Json schema = input_schema();
  for (const char* key : {"files", "stream", "band", "format"}) schema["properties"].erase(key);
  // `save` writes these two, to say where its samples came from.
  schema["properties"]["source_columns"] = type::list(type::integer(0, kMaxChannels - 1), 1, kMaxChannels);
  schema["properties"]["source_first_sample"] = type::number(0, 1e18);
  return schema;
}

/// Whether any key is one of a sidecar's, or a slip of the pen away from one.
bool is_about_recording(const Json& keys) {
  const Json properties = sidecar_schema()["properties"];
  std::vector<std::string> known;
  for (const auto& property : properties.items()) known.push_back(property.key());
  for (const auto& item : keys.items()) {
    if (nearest(item.key(), known)) return true;
  }
  return false;
}

/// Whether the config settles the matter that a sidecar's `key` is about.
bool is_overruled(const std::string& key, const Json& config) {
  if (key.starts_with("group")) return config.contains("groups") || config.contains("group_size");
  const bool is_geometry = key == "probe" || key == "positions_um" || key == "channel_map";
  return config.contains(key) ||
         (is_geometry && (config.contains("probe") || config.contains("positions_um")));
}

}  // namespace

fs::path merge_sidecar(const fs::path& path, Json& input, Description& description) {
  const bool names_sidecar = extension_of(path) == ".json";
  const std::optional<fs::path> sidecar = names_sidecar ? path : sibling(path, {".json"});
  if (!sidecar) return path;

  const Place place = file_place(*sidecar);
  Json keys = read_json(place);
  // A config or a probe file may happen to share the recording's name.
  if (keys.contains("chain") || keys.contains("probes") || keys.contains("chanmap")) {
    if (names_sidecar) place.fail("is a config or a probe file, not a recording or its sidecar");
    return path;
  }
  if (!names_sidecar && !is_about_recording(keys)) {
    spdlog::info("{} has none of a sidecar's keys, and is passed over", sidecar->string());
    return path;
  }
  keys = checked(keys, sidecar_schema(), place);
  const Settings settings(keys, place);
  if (settings.has("probe"))
    keys["probe"] = (sidecar->parent_path() / settings.get<std::string>("probe")).string();

  fs::path data =
      names_sidecar ? sibling(path, {".bin", ".dat", ".raw", ".npy", ".cbin"}).value_or(path) : path;
  if (const auto named = settings.find<std::string>("path")) {
    data = sidecar->parent_path() / *named;
    check_is_file(data);
    if (!names_sidecar && !fs::equivalent(data, path))
      (place / "path").fail("describes {}, not {}", *named, path.filename().string());
  }

  description.sidecar = sidecar;
  const Json config = input;
  for (const auto& item : keys.items()) {
    if (item.key() == "path" || item.key().starts_with("source_") || is_overruled(item.key(), config))
      continue;
    input[item.key()] = item.value();
    description.sidecar_keys.insert(item.key());
  }
  return data;
}

}  // namespace dspk
