#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "config/json.h"
#include "io/file.h"

namespace dspk {

/// The start of a .npy file that holds plain numbers.
struct NpyHeader {
  int64_t bytes;  ///< Of the header itself.
  char kind;      ///< 'i', 'u' or 'f'.
  int item_bytes;
  bool is_big_endian;
  bool is_fortran_order;
  std::vector<int64_t> shape;

  /// Such as "float64".
  std::string dtype_name() const;
};

NpyHeader read_npy_header(const std::filesystem::path& path);

/// A .npy of whole numbers. After a crash its header's shape is stale, so the file's size counts.
template <class T>
class NpyIntegers {
 public:
  explicit NpyIntegers(const std::filesystem::path& path)
      : file_(File::open(path)), header_(read_npy_header(path)) {
    if (header_.kind != 'i' || header_.item_bytes != sizeof(T) || header_.is_big_endian)
      file_place(path).fail("holds {}, where int{} is expected", header_.dtype_name(), 8 * sizeof(T));
    size_ = (static_cast<int64_t>(std::filesystem::file_size(path)) - header_.bytes) / header_.item_bytes;
  }

  int64_t size() const { return size_; }
  T operator[](int64_t index) const { return file_.value_at<T>(header_.bytes + index * header_.item_bytes); }
  std::vector<T> first(int64_t count) const {
    std::vector<T> values(count);
    file_.read(std::as_writable_bytes(std::span(values)), header_.bytes);
    return values;
  }

 private:
  File file_;
  NpyHeader header_;
  int64_t size_;
};

}  // namespace dspk
