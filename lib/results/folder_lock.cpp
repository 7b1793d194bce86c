#include "results/folder_lock.h"

#include <spdlog/spdlog.h>

#include "config/json.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

// A file, since NFS keeps a lock on a folder to the node that took it.
constexpr const char* kLockFile = ".dspk-lock.partial";

}  // namespace

FolderLock::FolderLock(const fs::path& folder) : path_(folder / kLockFile) {
  const Place place = file_place(folder);
  // The last holder removes the file, perhaps between this opening and this locking.
  while (!file_ || !file_->is_at_its_path()) {
    std::error_code error;
    is_new_ = fs::create_directories(folder, error) || is_new_;
    if (error) place.fail("cannot make the output folder: {}", error.message());
    file_ = File::open_or_create(path_);
    const std::error_code refusal = file_->try_lock();
    if (refusal == std::errc::operation_would_block) place.fail("another dspk-cli is writing to this folder");
    if (refusal) {
      spdlog::warn("{}: its file system has no locks ({}); make sure that no other run writes there",
                   folder.string(), refusal.message());
    }
  }
}

FolderLock::~FolderLock() {
  std::error_code ignored;
  fs::remove(path_, ignored);
  file_.reset();  // NFS keeps a removed file in its folder while it is open.
  if (is_new_) fs::remove(path_.parent_path(), ignored);
}

bool FolderLock::has_file(const fs::path& folder) {
  std::error_code missing;
  return fs::exists(folder / kLockFile, missing);
}

}  // namespace dspk
