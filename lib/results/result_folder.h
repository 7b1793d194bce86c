// A result folder. It is complete exactly when it has its record; until then new files end in .partial, and
// an earlier result stays whole. Only files that dspk-cli wrote are ever replaced or removed. A process may
// die between any two of its steps.
#pragma once

#include <map>
#include <set>

#include "io/records.h"
#include "results/files.h"
#include "results/folder_lock.h"
#include "results/tape.h"

namespace dspk {

/// By name.
using FileBytes = std::map<std::string, int64_t>;

class ResultFolder {
 public:
  /// Creates and locks the folder, and completes a commit that was cut short. The files in `inputs` are never
  /// touched.
  ResultFolder(std::filesystem::path path, Ending ending, std::vector<std::filesystem::path> inputs);
  ResultFolder(const ResultFolder&) = delete;
  ResultFolder& operator=(const ResultFolder&) = delete;
  /// Without a commit or a checkpoint, removes what this run made.
  ~ResultFolder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path unfinished_path(const std::string& name) const;

  /// The state that the last checkpoint was given, by this run or an earlier one; null if there is none, or
  /// its files are gone. Files go on from there.
  const Json& checkpoint_state() const { return state_; }
  void forget_checkpoint();

  void check_can_be_folder(const std::filesystem::path& name) const;

  // These three check a name at once, but make no file before start().
  /// For a file that comes later.
  void claim(const std::string& name);
  void write(const std::string& name, std::string content);
  Tape& add_tape(const std::string& name, const TapeForm& form);
  /// Fails if the disk lacks room for what the tapes are known to need.
  void start();

  /// Null if there is none.
  const Tape* tape(const std::string& name) const;
  const Tape& needed_tape(const std::string& name) const { return tapes_.at(name); }
  /// What the disk has free for this user.
  int64_t free_bytes() const;

  /// Waits until the flushed `tape_bytes` and all other files are on the disk, and then notes `state`.
  /// Meanwhile other threads may append to tapes.
  void checkpoint(Json state, const FileBytes& tape_bytes);

  /// Removes the earlier result, puts the new files in place, and writes `record` with their list.
  void commit(const Json& record);

  /// Removes what a process left that was killed just as its result was complete.
  static void tidy(const std::filesystem::path& path);

 private:
  void take_over(const Json& manifest);
  File create(const std::string& name);
  void attach(Tape& tape);
  void check_not_input(const std::filesystem::path& file) const;
  void write_manifest(const Json& content) const;
  Json manifest() const;
  void note_files();
  /// Their folders; and `with_content`, their .partial files.
  void sync(const std::set<std::string>& names, bool with_content) const;
  void put_in_place(const Json& decision) const;
  void remove_empty_folders(const std::set<std::string>& names) const;

  std::filesystem::path path_;
  Ending ending_;
  std::vector<std::filesystem::path> inputs_;
  FolderLock lock_;
  std::set<std::string> earlier_;     ///< The finished files of an earlier result, and its record.
  std::set<std::string> unfinished_;  ///< Names whose .partial file is dspk-cli's, if there is one.
  std::set<std::string> made_;        ///< Those that make up the new result.
  bool are_noted_ = true;             ///< Whether the manifest has all of them.
  bool keeps_manifest_ = false;       ///< Whether it is the only record of some finished files.
  bool is_started_ = false;
  bool is_committing_ = false;
  std::map<std::string, std::string> unwritten_;
  std::map<std::string, Tape> tapes_;
  Json state_;
  FileBytes saved_;  ///< As of that state.
};

}  // namespace dspk
