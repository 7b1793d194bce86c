// The JSON files that say what a result folder holds.
#pragma once

#include <filesystem>
#include <optional>
#include <set>

#include "config/json.h"

namespace dspk {

/// What a finished folder holds: a whole result, one part of it, or only the fit.
enum class Ending { run, part, fit };
inline constexpr std::array kEndings = {Ending::run, Ending::part, Ending::fit};

/// The file that is written last, and lists the others.
const char* record_name(Ending ending);
Ending ending_of(const Json& record);

/// While a run is under way, this lists the files that are dspk-cli's, and how far they are on the disk.
inline constexpr const char* kManifest = "run.json.partial";

/// The keys that every record starts with.
Json record_stamp();

/// None if there is no such file. Fails if it is not dspk-cli's.
std::optional<Json> read_record(const std::filesystem::path& path);

/// The record of the finished result in `folder`, of any ending.
std::optional<Json> read_result(const std::filesystem::path& folder);

/// The names in one of a record's lists of files.
std::set<std::string> listed_files(const Json& record, const char* list = "files");

/// Whether every file that `record` lists is still there at its size.
bool is_intact(const std::filesystem::path& folder, const Json& record);

}  // namespace dspk
