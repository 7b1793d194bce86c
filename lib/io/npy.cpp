#include "io/npy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

namespace dspk {

int64_t ArrayForm::row_values() const {
  return std::accumulate(row_shape.begin(), row_shape.end(), int64_t{1}, std::multiplies());
}

std::string ArrayForm::header(int64_t rows) const {
  const std::string fields = fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({}, {}), }}",
                                         dtype.kind, dtype.bytes, rows, fmt::join(row_shape, ", "));
  constexpr char kFieldBytes = kHeaderBytes - 10;  // After the magic word, the version and this length.
  const std::string prefix = {'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, kFieldBytes, 0};
  return prefix + fmt::format("{:<{}}\n", fields, kFieldBytes - 1);
}

}  // namespace dspk
