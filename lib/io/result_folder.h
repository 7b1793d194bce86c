// A result folder. It is complete exactly when it has run.json; until then new files end in .partial, and an
// earlier result stays whole. Only files that dspk-cli wrote are ever replaced or removed.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "config/json.h"
#include "io/file.h"

namespace dspk {

/// The run.json of `folder`, if it has one. Fails if that file is not dspk-cli's.
std::optional<Json> read_run(const std::filesystem::path& folder);

/// Whether every file that `run` lists is still there at its size.
bool is_intact(const std::filesystem::path& folder, const Json& run);

class ResultFolder {
 public:
  /// Creates and locks the folder. The files in `inputs` are never touched.
  ResultFolder(std::filesystem::path path, std::vector<std::filesystem::path> inputs);
  ResultFolder(const ResultFolder&) = delete;
  ResultFolder& operator=(const ResultFolder&) = delete;
  /// Without a commit, removes what this run made.
  ~ResultFolder();

  /// Replaces a file of that name that this run made.
  File create(const std::string& name);

  /// Removes the earlier result, puts the new files in place and writes `run`, with their list, as run.json.
  void commit(const Json& run);

 private:
  void check_not_input(const std::filesystem::path& file) const;
  void write_manifest(const Json& content) const;
  void note_files() const;
  void remove_empty_folders(const std::set<std::string>& names) const;

  std::filesystem::path path_;
  std::vector<std::filesystem::path> inputs_;
  bool is_new_ = false;
  std::optional<File> lock_;
  std::set<std::string> earlier_;  ///< Files of an earlier run, finished or not.
  std::set<std::string> created_;
  bool keeps_manifest_ = false;  ///< Whether the manifest is the only record of some finished files.
  bool committed_ = false;
};

}  // namespace dspk
