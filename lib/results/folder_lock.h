#pragma once

#include <optional>

#include "io/file.h"

namespace dspk {

/// Makes a folder, and keeps other processes from writing results there. The system releases the lock of a
/// process that dies.
class FolderLock {
 public:
  explicit FolderLock(const std::filesystem::path& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  /// Removes a folder that it made, if that is empty.
  ~FolderLock();

  /// Whether a process holds the lock, or died while it did.
  static bool has_file(const std::filesystem::path& folder);

 private:
  std::filesystem::path path_;
  bool is_new_ = false;
  std::optional<File> file_;
};

}  // namespace dspk
