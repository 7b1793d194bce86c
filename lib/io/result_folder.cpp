#include "io/result_folder.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

constexpr int kFormatVersion = 1;
constexpr const char* kRun = "run.json";
// While a run is under way, this lists the files that are dspk-cli's, so that the next can clear up after a
// crash.
constexpr const char* kManifest = "run.json.partial";

fs::path partial(const fs::path& path) { return path.string() + ".partial"; }

bool is_present(const fs::path& path) { return fs::exists(fs::symlink_status(path)); }

Json stamped() {
  return {{"format_version", kFormatVersion}, {"tool", "dspk-cli"}, {"version", DSPK_VERSION}};
}

std::optional<Json> read_record(const fs::path& path) {
  if (!fs::exists(path)) return std::nullopt;
  const Place place = file_place(path);
  Json record = read_json(place);
  const auto is_inside = [](const Json& file) {
    if (!file.contains("name") || !file["name"].is_string()) return false;
    const fs::path name = fs::path(file["name"].get<std::string>()).lexically_normal();
    return name.has_filename() && name.is_relative() && *name.begin() != ".." && name != ".";
  };
  if (!record.is_object() || record["tool"] != "dspk-cli" || !record["files"].is_array() ||
      !std::all_of(record["files"].begin(), record["files"].end(), is_inside)) {
    place.fail("dspk-cli did not write this file, and will not replace it; choose another output folder");
  }
  if (record["format_version"] > kFormatVersion)
    place.fail("a newer dspk-cli wrote this; choose another output folder");
  return record;
}

}  // namespace

std::optional<Json> read_run(const fs::path& folder) { return read_record(folder / kRun); }

bool is_intact(const fs::path& folder, const Json& run) {
  return std::all_of(run["files"].begin(), run["files"].end(), [&](const Json& file) {
    std::error_code missing;
    return file.value("bytes", Json()) == fs::file_size(folder / file["name"].get<std::string>(), missing);
  });
}

ResultFolder::ResultFolder(fs::path path, std::vector<fs::path> inputs)
    : path_(std::move(path)), inputs_(std::move(inputs)) {
  const Place place = file_place(path_);
  std::error_code error;
  is_new_ = fs::create_directories(path_, error);
  if (error) place.fail("cannot make the output folder: {}", error.message());
  lock_ = File::open(path_);
  if (!lock_->try_lock()) place.fail("another dspk-cli is writing to this folder");

  for (const char* name : {kRun, kManifest}) {
    const std::optional<Json> record = read_record(path_ / name);
    if (!record) continue;
    for (const Json& file : (*record)["files"]) earlier_.insert(file["name"].get<std::string>());
    keeps_manifest_ = name == kManifest;
  }
  for (const std::string& name : earlier_) {
    check_not_input(path_ / name);
    check_not_input(partial(path_ / name));
  }
  for (const std::string& name : earlier_) fs::remove(partial(path_ / name));
}

ResultFolder::~ResultFolder() {
  if (committed_) return;
  std::error_code ignored;
  for (const std::string& name : created_) fs::remove(partial(path_ / name), ignored);
  if (!keeps_manifest_) fs::remove(path_ / kManifest, ignored);
  remove_empty_folders(created_);
  if (is_new_) fs::remove(path_, ignored);
}

File ResultFolder::create(const std::string& name) {
  const fs::path file = path_ / name;
  check_not_input(file);
  if (created_.contains(name)) fs::remove(partial(file));
  for (const fs::path& taken : {file, partial(file)}) {
    if (!earlier_.contains(name) && is_present(taken)) {
      throw Error(Blame::recording,
                  "{}: dspk-cli did not write this file, and will not replace it; move it or choose another "
                  "output folder",
                  taken.string());
    }
  }
  created_.insert(name);
  note_files();
  fs::create_directories(file.parent_path());
  return File::create(partial(file));
}

void ResultFolder::commit(const Json& run) {
  Json record = stamped();
  record.update(run);
  for (const std::string& name : created_) {
    const fs::path file = partial(path_ / name);
    File::open(file).sync();
    record["files"].push_back({{"name", name}, {"bytes", fs::file_size(file)}});
  }
  keeps_manifest_ = true;
  fs::remove(path_ / kRun);
  for (const std::string& name : earlier_) fs::remove(path_ / name);
  for (const std::string& name : created_) fs::rename(partial(path_ / name), path_ / name);
  remove_empty_folders(earlier_);
  write_manifest(record);
  File::open(path_ / kManifest).sync();
  fs::rename(path_ / kManifest, path_ / kRun);
  committed_ = true;
  File::open(path_).sync();
}

void ResultFolder::check_not_input(const fs::path& file) const {
  for (const fs::path& input : inputs_) {
    std::error_code missing;
    if (fs::equivalent(file, input, missing)) {
      throw Error(Blame::recording,
                  "{}: this run reads the file, so it cannot replace it; choose another output folder",
                  file.string());
    }
  }
}

void ResultFolder::write_manifest(const Json& content) const {
  const fs::path draft = partial(path_ / kManifest);
  fs::remove(draft);
  File::create(draft).write(json_text(content));
  fs::rename(draft, path_ / kManifest);
}

void ResultFolder::note_files() const {
  Json manifest = stamped();
  for (const auto* names : {&earlier_, &created_}) {
    for (const std::string& name : *names) manifest["files"].push_back({{"name", name}});
  }
  write_manifest(manifest);
}

void ResultFolder::remove_empty_folders(const std::set<std::string>& names) const {
  std::error_code not_empty;
  for (const fs::path name : names) {
    if (name.has_parent_path()) fs::remove(path_ / name.parent_path(), not_empty);
  }
}

}  // namespace dspk
