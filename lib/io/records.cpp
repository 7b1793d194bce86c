#include "io/records.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

constexpr int kFormatVersion = 1;

bool lists_only_inside(const Json& files) {
  return files.is_array() && std::all_of(files.begin(), files.end(), [](const Json& file) {
           if (!file.contains("name") || !file["name"].is_string()) return false;
           const fs::path name = fs::path(file["name"].get<std::string>()).lexically_normal();
           return name.has_filename() && name.is_relative() && *name.begin() != ".." && name != ".";
         });
}

}  // namespace

const char* record_name(Ending ending) {
  return ending == Ending::run ? "run.json" : ending == Ending::part ? "part.json" : "fit/fit.json";
}

Ending ending_of(const Json& record) {
  return record.contains("part") ? Ending::part : record.contains("fit_only") ? Ending::fit : Ending::run;
}

Json record_stamp() {
  return {{"format_version", kFormatVersion}, {"tool", "dspk-cli"}, {"version", DSPK_VERSION}};
}

std::optional<Json> read_record(const fs::path& path) {
  std::error_code missing;
  if (!fs::exists(path, missing)) return std::nullopt;
  const Place place = file_place(path);
  Json record = read_json(place);
  if (!record.is_object() || record["tool"] != "dspk-cli" || !lists_only_inside(record["files"]) ||
      !lists_only_inside(record.value("unfinished", Json::array())) ||
      (record.contains("commit") && !lists_only_inside(record["commit"]["files"]))) {
    place.fail("dspk-cli did not write this file, and will not replace it; choose another output folder");
  }
  if (record["format_version"] > kFormatVersion)
    place.fail("a newer dspk-cli wrote this; choose another output folder");
  return record;
}

std::optional<Json> read_result(const fs::path& folder) {
  for (const Ending ending : kEndings) {
    if (std::optional<Json> record = read_record(folder / record_name(ending))) return record;
  }
  return std::nullopt;
}

std::set<std::string> listed_files(const Json& record, const char* list) {
  std::set<std::string> names;
  for (const Json& file : record.value(list, Json::array())) names.insert(file["name"].get<std::string>());
  return names;
}

bool is_intact(const fs::path& folder, const Json& record) {
  return std::all_of(record["files"].begin(), record["files"].end(), [&](const Json& file) {
    std::error_code missing;
    return file.value("bytes", Json()) == fs::file_size(folder / file["name"].get<std::string>(), missing);
  });
}

}  // namespace dspk
