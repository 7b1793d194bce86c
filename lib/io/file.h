#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>
#include <system_error>

namespace dspk {

/// An open file. Reads and writes name their offset, so several threads can share it.
class File {
 public:
  static File open(const std::filesystem::path& path);
  /// Fails if the file exists.
  static File create(const std::filesystem::path& path);
  /// For writing too.
  static File open_or_create(const std::filesystem::path& path);

  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  void read(std::span<std::byte> bytes, int64_t offset) const;
  template <class T>
  T value_at(int64_t offset) const {
    T value{};
    read(std::as_writable_bytes(std::span(&value, 1)), offset);
    return value;
  }
  void write(std::span<const std::byte> bytes, int64_t offset) const;
  void write(std::string_view text) const { write(std::as_bytes(std::span(text)), 0); }
  /// Waits until what was written is on the disk.
  void sync() const;
  void truncate(int64_t bytes) const;
  /// Gives operation_would_block if another process holds the lock. It lasts until the file is closed.
  std::error_code try_lock() const;
  /// False once it was removed or replaced.
  bool is_at_its_path() const;

 private:
  File(std::filesystem::path path, int flags);
  [[noreturn]] void fail(std::string_view action) const;

  std::filesystem::path path_;
  int descriptor_;
};

std::string read_bytes(const std::filesystem::path& path);

/// Unbuffered. Throws Stopped if the reader of a pipe has gone.
void write_standard_output(std::span<const std::byte> bytes);

}  // namespace dspk
