#include "results/result_folder.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include "base/parallel.h"
#include "base/text.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

constexpr const char* kNextRecord = ".dspk-record";
constexpr int kSyncThreads = 16;  // A disk then takes the files in one go.

bool is_present(const fs::path& path) { return fs::exists(fs::symlink_status(path)); }

}  // namespace

ResultFolder::ResultFolder(fs::path path, Ending ending, std::vector<fs::path> inputs)
    : path_(std::move(path)), ending_(ending), inputs_(std::move(inputs)), lock_(path_) {
  std::optional<Json> manifest = read_record(path_ / kManifest);
  if (manifest && manifest->contains("commit")) put_in_place(std::exchange(manifest, {}).value());
  if (const std::optional<Json> record = read_result(path_)) {
    earlier_ = listed_files(*record);
    earlier_.insert(record_name(ending_of(*record)));
  }
  if (manifest) take_over(*manifest);
  for (const std::string& name : earlier_) check_not_input(path_ / name);
  for (const std::string& name : unfinished_) check_not_input(unfinished_path(name));
}

void ResultFolder::take_over(const Json& manifest) {
  const size_t recorded = earlier_.size();
  earlier_.merge(listed_files(manifest));
  keeps_manifest_ = earlier_.size() > recorded;
  state_ = manifest.value("state", Json());
  bool is_whole = manifest.value("version", Json()) == DSPK_VERSION;
  for (const Json& file : manifest.value("unfinished", Json::array())) {
    const std::string name = file["name"];
    unfinished_.insert(name);
    if (!file.contains("bytes")) continue;
    std::error_code missing;
    const int64_t bytes = saved_[name] = file["bytes"];
    is_whole = is_whole && static_cast<int64_t>(fs::file_size(unfinished_path(name), missing)) >= bytes;
  }
  if (!is_whole) forget_checkpoint();
}

ResultFolder::~ResultFolder() {
  if (is_committing_) return;
  if (!state_.is_null()) {
    if (is_started_) spdlog::info("{} is unfinished; the same command goes on with it", path_.string());
    return;
  }
  tapes_.clear();
  std::error_code ignored;
  for (const std::string& name : unfinished_) fs::remove(unfinished_path(name), ignored);
  fs::remove(unfinished_path(kManifest), ignored);
  if (!keeps_manifest_) fs::remove(path_ / kManifest, ignored);
  remove_empty_folders(unfinished_);
}

fs::path ResultFolder::unfinished_path(const std::string& name) const { return path_ / (name + ".partial"); }

void ResultFolder::forget_checkpoint() {
  state_ = nullptr;
  saved_.clear();
  are_noted_ = false;
}

void ResultFolder::check_can_be_folder(const fs::path& name) const {
  if (is_present(path_ / name) && !fs::is_directory(path_ / name))
    file_place(path_ / name)
        .fail("is in the way of a folder of that name; move it or choose another output folder");
}

void ResultFolder::claim(const std::string& name) {
  check_not_input(path_ / name);
  check_can_be_folder(fs::path(name).parent_path());
  for (const auto& [file, is_ours] : {std::pair(path_ / name, earlier_.contains(name)),
                                      std::pair(unfinished_path(name), unfinished_.contains(name))}) {
    if (!is_ours && is_present(file)) {
      file_place(file).fail(
          "dspk-cli did not write this file, and will not replace it; move it or choose another output "
          "folder");
    }
  }
  if (unfinished_.insert(name).second) are_noted_ = false;
}

void ResultFolder::write(const std::string& name, std::string content) {
  claim(name);
  made_.insert(name);
  if (saved_.contains(name)) return;
  if (is_started_) return create(name).write(content);
  unwritten_[name] = std::move(content);
}

Tape& ResultFolder::add_tape(const std::string& name, const TapeForm& form) {
  claim(name);
  made_.insert(name);
  Tape& tape = tapes_.try_emplace(name, name, form).first->second;
  if (is_started_) attach(tape);
  return tape;
}

void ResultFolder::start() {
  claim(kNextRecord);
  // First, so that no checkpoint that was given up outlives its files.
  note_files();
  for (const std::string& name : unfinished_) {
    if (!saved_.contains(name)) fs::remove(unfinished_path(name));
  }
  is_started_ = true;
  int64_t needed = 0;
  for (auto& named : tapes_) {
    attach(named.second);
    needed += std::max<int64_t>(0, named.second.form().known_bytes - named.second.bytes());
  }
  if (needed > free_bytes()) {
    file_place(path_).fail("the result needs {} more, but the disk has {} free",
                           size_text(static_cast<double>(needed)),
                           size_text(static_cast<double>(free_bytes())));
  }
  for (const auto& [name, content] : std::exchange(unwritten_, {})) create(name).write(content);
}

const Tape* ResultFolder::tape(const std::string& name) const {
  const auto found = tapes_.find(name);
  return found == tapes_.end() ? nullptr : &found->second;
}

int64_t ResultFolder::free_bytes() const {
  // Some network and FUSE file systems give no sizes.
  std::error_code unknown;
  const fs::space_info space = fs::space(path_, unknown);
  return unknown || space.capacity == 0
             ? INT64_MAX
             : static_cast<int64_t>(std::min<uintmax_t>(space.available, INT64_MAX));
}

void ResultFolder::checkpoint(Json state, const FileBytes& tape_bytes) {
  sync(made_, true);
  saved_ = tape_bytes;
  for (const std::string& name : made_) {
    if (!tapes_.contains(name)) saved_[name] = static_cast<int64_t>(fs::file_size(unfinished_path(name)));
  }
  state_ = std::move(state);
  are_noted_ = false;
  note_files();
}

void ResultFolder::commit(const Json& record) {
  if (ending_ != Ending::part)
    std::erase_if(made_, [](const std::string& name) { return name.starts_with(kPending); });
  Json whole = record_stamp();
  whole.update(record);
  whole["files"] = Json::array();
  for (const std::string& name : made_) {
    const auto tape = tapes_.find(name);
    if (tape != tapes_.end()) tape->second.finish();
    whole["files"].push_back({{"name", name}, {"bytes", fs::file_size(unfinished_path(name))}});
    if (tape != tapes_.end() && ending_ == Ending::part)
      whole["files"].back()["strips"] = tape->second.form().strips;
  }
  tapes_.clear();
  Json decision = manifest();
  decision["commit"] = {{"record", record_name(ending_)}, {"files", whole["files"]}};
  write(kNextRecord, json_text(whole));
  sync(made_, true);
  write_manifest(decision);
  is_committing_ = true;
  put_in_place(decision);
}

void ResultFolder::tidy(const fs::path& path) {
  try {
    if (FolderLock::has_file(path)) const ResultFolder folder(path, Ending::run, {});
  } catch (const std::runtime_error& error) {
    spdlog::debug("{}", error.what());
  }
}

// Can be done again from any point.
void ResultFolder::put_in_place(const Json& decision) const {
  const std::set<std::string> old = listed_files(decision);
  const std::set<std::string> kept = listed_files(decision.at("commit"));
  if (fs::exists(unfinished_path(kNextRecord))) {
    fs::path record;
    for (const Ending ending : kEndings) {
      if (old.contains(record_name(ending))) fs::remove(path_ / record_name(ending));
      if (decision["commit"].at("record") == record_name(ending)) record = path_ / record_name(ending);
    }
    for (const std::string& name : old) {
      if (!kept.contains(name)) fs::remove(path_ / name);
    }
    for (const std::string& name : kept) {
      if (fs::exists(unfinished_path(name))) fs::rename(unfinished_path(name), path_ / name);
    }
    sync(kept, false);
    fs::create_directories(record.parent_path());
    fs::rename(unfinished_path(kNextRecord), record);
    File::open(record.parent_path()).sync();
  }
  const std::set<std::string> unfinished = listed_files(decision, "unfinished");
  for (const std::string& name : unfinished) fs::remove(unfinished_path(name));
  remove_empty_folders(unfinished);
  remove_empty_folders(old);
  fs::remove(path_ / kManifest);
}

File ResultFolder::create(const std::string& name) {
  note_files();
  fs::create_directories(unfinished_path(name).parent_path());
  return File::create(unfinished_path(name));
}

void ResultFolder::attach(Tape& tape) {
  const auto saved = saved_.find(tape.name());
  if (saved == saved_.end()) return tape.attach(create(tape.name()), 0);
  tape.attach(File::open_or_create(unfinished_path(tape.name())), saved->second);
}

void ResultFolder::check_not_input(const fs::path& file) const {
  for (const fs::path& input : inputs_) {
    std::error_code missing;
    if (fs::equivalent(file, input, missing))
      file_place(file).fail("this run reads the file, so it cannot replace it; choose another output folder");
  }
}

void ResultFolder::write_manifest(const Json& content) const {
  const fs::path draft = unfinished_path(kManifest);
  fs::remove(draft);
  const File file = File::create(draft);
  file.write(json_text(content));
  file.sync();
  fs::rename(draft, path_ / kManifest);
}

Json ResultFolder::manifest() const {
  Json manifest = record_stamp();
  manifest["files"] = Json::array();
  for (const std::string& name : earlier_) manifest["files"].push_back({{"name", name}});
  for (const std::string& name : unfinished_) {
    Json& entry = manifest["unfinished"].emplace_back(Json{{"name", name}});
    if (saved_.contains(name)) entry["bytes"] = saved_.at(name);
  }
  manifest["state"] = state_;
  return manifest;
}

void ResultFolder::note_files() {
  if (!are_noted_) write_manifest(manifest());
  are_noted_ = true;
}

void ResultFolder::sync(const std::set<std::string>& names, bool with_content) const {
  std::set<fs::path> paths = {path_};
  for (const std::string& name : names) {
    paths.insert(unfinished_path(name).parent_path());
    if (with_content) paths.insert(unfinished_path(name));
  }
  const std::vector<fs::path> list(paths.begin(), paths.end());
  in_parallel(std::ssize(list), kSyncThreads, [&](int i) { File::open(list[i]).sync(); });
}

void ResultFolder::remove_empty_folders(const std::set<std::string>& names) const {
  for (const fs::path name : names) {
    if (name.has_parent_path()) ::rmdir((path_ / name.parent_path()).c_str());
  }
}

}  // namespace dspk
