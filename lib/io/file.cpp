#include "io/file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/stop.h"

namespace dspk {
namespace {

constexpr int64_t kCachedBytes = 64 << 20;

}  // namespace

File::File(std::filesystem::path path, int flags)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail((flags & O_CREAT) != 0 ? "create" : "open");
}

File File::open(const std::filesystem::path& path) { return {path, O_RDONLY}; }

File File::create(const std::filesystem::path& path) { return {path, O_RDWR | O_CREAT | O_EXCL}; }

File File::open_or_create(const std::filesystem::path& path) { return {path, O_RDWR | O_CREAT | O_NOFOLLOW}; }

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

void File::truncate(int64_t bytes) const {
  // ext4 takes a cut to nothing as a sign to write the file out when it is closed.
  if (::lseek(descriptor_, 0, SEEK_END) != bytes && ::ftruncate(descriptor_, bytes) != 0) fail("write");
}

std::error_code File::try_lock() const {
  return {::flock(descriptor_, LOCK_EX | LOCK_NB) == 0 ? 0 : errno, std::generic_category()};
}

bool File::is_at_its_path() const {
  struct stat own {};
  struct stat named {};
  if (::fstat(descriptor_, &own) != 0) return false;
  return ::stat(path_.c_str(), &named) == 0 && own.st_dev == named.st_dev && own.st_ino == named.st_ino;
}

void File::fail(std::string_view action) const {
  const std::string cause = std::generic_category().message(errno);
  throw Error(Blame::recording, "{}: cannot {}: {}", path_.string(), action, cause);
}

std::string read_bytes(const std::filesystem::path& path) {
  std::string bytes(std::filesystem::file_size(path), '\0');
  File::open(path).read(std::as_writable_bytes(std::span(bytes)), 0);
  return bytes;
}

void write_standard_output(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(STDOUT_FILENO, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes = bytes.subspan(count);
    } else if (errno == EPIPE) {
      throw Stopped{SIGPIPE};
    } else if (errno == EAGAIN) {  // Some callers leave their pipes non-blocking.
      pollfd output{.fd = STDOUT_FILENO, .events = POLLOUT};
      ::poll(&output, 1, -1);
    } else {
      throw Error(Blame::recording, "cannot write to standard output: {}",
                  std::generic_category().message(errno));
    }
  }
}

}  // namespace dspk
