#pragma once

#include <filesystem>
#include <string>
#include <vector>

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

}  // namespace dspk
