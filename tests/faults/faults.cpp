// Preloaded into dspk-cli, to make the disk or the device fail at a chosen moment. Only calls on files under
// FAULT_FOLDER count.
//   FAULT_KILL=n    dies before the nth call that changes or syncs a file
//   FAULT_FULL=n    the disk is full after n bytes
//   FAULT_READ=n    reading fails from byte n on
//   FAULT_SHRINK=n  a file is cut to n bytes just before anything beyond them is read
//   FAULT_TOUCH=n   a file's time changes just before anything beyond byte n is read
//   FAULT_SIGNAL=n  SIGTERM comes at that moment
//   FAULT_BUFFER=n  the nth OpenCL buffer cannot be made
//   FAULT_LOG=path  gets a JSON line for each sync and rename
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <nlohmann/json.hpp>

namespace {

namespace fs = std::filesystem;

constexpr size_t kDigestedBytes = 4096;  // Such short reads identify a file, before the work.

template <class Function>
Function* original(Function* /*replacement*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

int64_t setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? INT64_MAX : std::atoll(value);
}

bool is_watched(const fs::path& path) {
  const char* folder = std::getenv("FAULT_FOLDER");
  return folder != nullptr && path.string().starts_with(folder);
}

fs::path path_of(int descriptor) {
  std::error_code closed;
  return fs::read_symlink("/proc/self/fd/" + std::to_string(descriptor), closed);
}

void count_step(const fs::path& path) {
  static std::atomic<int64_t> steps = 0;
  if (is_watched(path) && ++steps >= setting("FAULT_KILL")) kill(getpid(), SIGKILL);
}

void log(const nlohmann::json& entry) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (const char* path = std::getenv("FAULT_LOG")) std::ofstream(path, std::ios::app) << entry << '\n';
}

}  // namespace

// The C library's declarations have reserved parameter names.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

ssize_t pwrite(int descriptor, const void* bytes, size_t count, off_t offset) {
  static std::atomic<int64_t> written = 0;
  const fs::path path = path_of(descriptor);
  count_step(path);
  if (is_watched(path) && (written += static_cast<int64_t>(count)) > setting("FAULT_FULL")) {
    errno = ENOSPC;
    return -1;
  }
  return original(pwrite, "pwrite")(descriptor, bytes, count, offset);
}

ssize_t pread(int descriptor, void* bytes, size_t count, off_t offset) {
  const fs::path path = path_of(descriptor);
  const int64_t end = is_watched(path) && count > kDigestedBytes ? offset + static_cast<int64_t>(count) : 0;
  if (end > setting("FAULT_SHRINK")) fs::resize_file(path, setting("FAULT_SHRINK"));
  if (end > setting("FAULT_TOUCH")) fs::last_write_time(path, fs::file_time_type::clock::now());
  if (end > setting("FAULT_SIGNAL")) raise(SIGTERM);
  if (end > setting("FAULT_READ")) {
    errno = EIO;
    return -1;
  }
  return original(pread, "pread")(descriptor, bytes, count, offset);
}

int fsync(int descriptor) {
  const fs::path path = path_of(descriptor);
  count_step(path);
  struct stat status {};
  fstat(descriptor, &status);
  const int result = original(fsync, "fsync")(descriptor);
  if (is_watched(path)) log({{"synced", path}, {"bytes", status.st_size}});
  return result;
}

int rename(const char* from, const char* to) noexcept {
  count_step(from);
  if (is_watched(from) && std::string_view(to).find("run.json") != std::string_view::npos)
    log({{"renamed", from}, {"to", to}, {"content", nlohmann::json::parse(std::ifstream(from))}});
  return original(rename, "rename")(from, to);
}

int remove(const char* path) noexcept {
  if (access(path, F_OK) == 0) count_step(path);
  return original(remove, "remove")(path);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void* host, cl_int* error) {
  static std::atomic<int64_t> buffers = 0;
  if (++buffers != setting("FAULT_BUFFER"))
    return original(clCreateBuffer, "clCreateBuffer")(context, flags, size, host, error);
  *error = CL_MEM_OBJECT_ALLOCATION_FAILURE;
  return nullptr;
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
