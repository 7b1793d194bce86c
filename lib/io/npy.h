// Writes NumPy's .npy format, version 1.0.
#pragma once

#include <cstring>
#include <vector>

#include "io/dtype.h"
#include "io/file.h"

namespace dspk {

/// An array that grows along its first axis.
class NpyWriter {
 public:
  /// `row_shape` lists the other axes.
  NpyWriter(File file, Dtype dtype, std::vector<int64_t> row_shape = {});

  /// Buffered. T must be of the array's dtype.
  template <class T>
  void append(std::span<const T> values) {
    for (const T& value : values) append_one(value);
  }
  template <class T>
  void append_one(T value) {
    if (pending_size_ + sizeof(T) > pending_.size()) make_room();
    std::memcpy(&pending_[pending_size_], &value, sizeof(T));
    pending_size_ += sizeof(T);
  }

  /// Makes room at the end and returns its offset in file(), for another thread to fill.
  int64_t reserve(int64_t bytes);
  const File& file() const { return file_; }

  /// Writes the header, now that the length is known.
  void finish();

 private:
  static constexpr size_t kFlushBytes = size_t{1} << 20;
  static constexpr int64_t kHeaderBytes = 128;

  void make_room();
  void flush();

  File file_;
  Dtype dtype_;
  std::vector<int64_t> row_shape_;
  std::vector<std::byte> pending_;
  size_t pending_size_ = 0;
  int64_t end_ = kHeaderBytes;
};

template <class T>
void write_npy(File file, Dtype dtype, const std::vector<T>& values, std::vector<int64_t> row_shape = {}) {
  NpyWriter writer(std::move(file), dtype, std::move(row_shape));
  writer.append(std::span(values));
  writer.finish();
}

}  // namespace dspk
