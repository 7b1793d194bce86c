// Writes NumPy's .npy format, version 1.0.
#pragma once

#include <string>
#include <vector>

#include "io/dtype.h"

namespace dspk {

/// An array that grows along its first axis.
struct ArrayForm {
  static constexpr int64_t kHeaderBytes = 128;

  Dtype dtype;
  std::vector<int64_t> row_shape;  ///< The other axes.

  int64_t row_values() const;
  int64_t row_bytes() const { return row_values() * dtype.bytes; }
  std::string header(int64_t rows) const;
};

/// The content of a whole file. T must be of the array's dtype.
template <class T>
std::string npy_bytes(const ArrayForm& form, const std::vector<T>& values) {
  return form.header(std::ssize(values) / form.row_values())
      .append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
}

}  // namespace dspk
