#include "io/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "base/error.h"

namespace dspk {
namespace {

constexpr int64_t kCachedBytes = 64 << 20;

}  // namespace

File::File(std::filesystem::path path, int flags)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail((flags & O_CREAT) != 0 ? "create" : "open");
}

File File::open(const std::filesystem::path& path) { return {path, O_RDONLY}; }

File File::create(const std::filesystem::path& path) { return {path, O_WRONLY | O_CREAT | O_EXCL}; }

File::File(File&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(path_, other.path_);
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void File::read(std::span<std::byte> bytes, int64_t offset) const {
  while (!bytes.empty()) {
    const ssize_t count = ::pread(descriptor_, bytes.data(), bytes.size(), offset);
    if (count < 0) fail("read");
    if (count == 0) {
      throw Error(Blame::recording, "{}: the file shrank while it was read; byte {} is gone", path_.string(),
                  offset);
    }
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void File::write(std::span<const std::byte> bytes, int64_t offset) const {
  while (!bytes.empty()) {
    const ssize_t count = ::pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (count < 0) fail("write");
    // Only hints. The disk starts now, so that sync() has little left to wait for; and what it has finished
    // leaves the cache, whose pages are then used again.
    if (count >= 1 << 16) ::sync_file_range(descriptor_, offset, count, SYNC_FILE_RANGE_WRITE);
    if (const int64_t end = (offset + count) / kCachedBytes * kCachedBytes;
        end > offset && end >= 2 * kCachedBytes)
      ::posix_fadvise(descriptor_, 0, end - kCachedBytes, POSIX_FADV_DONTNEED);
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void File::sync() const {
  // EINVAL: this file system cannot sync this kind of file, such as a folder.
  if (::fsync(descriptor_) != 0 && errno != EINVAL) fail("write");
}

bool File::try_lock() const { return ::flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }

void File::fail(std::string_view action) const {
  const std::string cause = std::generic_category().message(errno);
  throw Error(Blame::recording, "{}: cannot {}: {}", path_.string(), action, cause);
}

}  // namespace dspk
