#include "ocl/cache_folder.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

namespace dspk {
namespace {

namespace fs = std::filesystem;

/// A home folder at its quota is as bad as a read-only one, and only writing shows it.
bool takes_files(const fs::path& folder) {
  std::error_code ignored;
  fs::create_directories(folder, ignored);
  std::string name = folder / "trial-XXXXXX";
  const int trial = ::mkstemp(name.data());
  if (trial < 0) return false;
  const bool is_written = ::write(trial, name.data(), name.size()) > 0;
  fs::remove(name, ignored);
  return ::close(trial) == 0 && is_written;
}

/// Its files are run as code, so nobody else may have made it.
bool is_private(const fs::path& folder) {
  ::mkdir(folder.c_str(), S_IRWXU);
  struct stat status {};
  return ::lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == ::geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

fs::path find_folder() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  fs::path usual = cache != nullptr && *cache == '/' ? fs::path(cache) / "dspk-cli"
                   : home != nullptr                 ? fs::path(home) / ".cache/dspk-cli"
                                                     : fs::path();
  if (usual.is_absolute() && takes_files(usual)) return usual;
  std::error_code missing;
  const fs::path temporary = fs::temp_directory_path(missing) / fmt::format("dspk-cli-{}", ::geteuid());
  return !missing && is_private(temporary) ? temporary : fs::path();
}

}  // namespace

const fs::path& cache_folder() {
  static const fs::path folder = find_folder();
  return folder;
}

}  // namespace dspk
