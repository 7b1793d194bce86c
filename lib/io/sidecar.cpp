#include "io/sidecar.h"

#include "base/text.h"
#include "config/schema.h"
#include "io/recording.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

Json sidecar_schema() {
  Json schema = input_schema();
  // `save` writes these two, to say where its samples came from.
  schema["properties"]["source_columns"] = type::list(type::integer(0, kMaxChannels - 1), 1, kMaxChannels);
  schema["properties"]["source_first_sample"] = type::number(0, 1e18);
  return schema;
}

void check_is_file(const fs::path& path) {
  const Place place{path.string(), Blame::recording};
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) place.fail("cannot open: {}", error.message());
  if (fs::is_directory(status)) place.fail("is a folder; name the data file in it");
  if (!fs::is_regular_file(status)) place.fail("is not a regular file");
}

/// The file that differs from `path` only in having one of these extensions.
std::optional<fs::path> sibling(const fs::path& path, std::initializer_list<const char*> extensions) {
  std::optional<fs::path> found;
  for (const char* extension : extensions) {
    const fs::path candidate = fs::path(path).replace_extension(extension);
    if (!fs::is_regular_file(candidate) || (found && fs::equivalent(*found, candidate))) continue;
    if (found) {
      throw Error(Blame::recording, "{}: both {} and {} could belong to it", path.string(),
                  found->filename().string(), candidate.filename().string());
    }
    found = candidate;
  }
  return found;
}

}  // namespace

Place Description::place(const std::string& key) const {
  if (sidecar && sidecar_keys.contains(key)) return Place{sidecar->string(), Blame::recording} / key;
  // Against a sidecar's channel count, the config's lists can only be unsuited.
  return sidecar_keys.contains("channels") ? settings.unsuited(key) : settings.wrong(key);
}

Description merge_sidecar(Json& input, const Place& place) {
  Description description{.settings = {input, place}};
  const fs::path path = description.settings.get<std::string>("path");
  check_is_file(path);
  const bool names_sidecar = folded(path.extension().string()) == ".json";
  const std::optional<fs::path> sidecar = names_sidecar ? path : sibling(path, {".json", ".JSON"});
  if (!names_sidecar) description.data = path;
  if (!sidecar) return description;

  const Place sidecar_place{sidecar->string(), Blame::recording};
  Json keys = read_json(sidecar_place);
  if (keys.contains("chain")) {
    if (names_sidecar) sidecar_place.fail("is a config, not a recording or its sidecar");
    return description;  // A config that happens to share the recording's name.
  }
  keys = checked(keys, sidecar_schema(), sidecar_place);
  description.sidecar = sidecar;

  if (const auto named = Settings(keys, sidecar_place).find<std::string>("path")) {
    const fs::path data = sidecar->parent_path() / *named;
    check_is_file(data);
    if (!names_sidecar && !fs::equivalent(data, path)) {
      (sidecar_place / "path").fail("describes {}, not {}", *named, path.filename().string());
    }
    description.data = data;
  } else if (names_sidecar) {
    description.data = sibling(path, {".bin", ".dat", ".raw", ".BIN", ".DAT", ".RAW"});
  }

  const bool config_groups = input.contains("groups") || input.contains("group_size");
  for (const auto& item : keys.items()) {
    const std::string& key = item.key();
    if (input.contains(key) || key.starts_with("source_") || (config_groups && key.starts_with("group")))
      continue;
    input[key] = item.value();
    description.sidecar_keys.insert(key);
  }
  return description;
}

}  // namespace dspk
