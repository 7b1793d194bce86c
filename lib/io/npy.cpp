#include "io/npy.h"

#include <fmt/format.h>

#include <numeric>
#include <utility>

namespace dspk {

NpyWriter::NpyWriter(File file, Dtype dtype, std::vector<int64_t> row_shape)
    : file_(std::move(file)), dtype_(dtype), row_shape_(std::move(row_shape)) {}

int64_t NpyWriter::reserve(int64_t bytes) {
  flush();
  return std::exchange(end_, end_ + bytes);
}

void NpyWriter::make_room() {
  if (pending_.size() >= kFlushBytes) return flush();
  pending_.resize(std::max<size_t>(4096, 2 * pending_.size()));
}

void NpyWriter::flush() {
  file_.write(std::span(pending_).first(pending_size_), end_);
  end_ += static_cast<int64_t>(std::exchange(pending_size_, 0));
}

void NpyWriter::finish() {
  flush();
  const int64_t row_bytes =
      std::accumulate(row_shape_.begin(), row_shape_.end(), int64_t{dtype_.bytes}, std::multiplies());
  const std::string fields =
      fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({}, {}), }}", dtype_.kind,
                  dtype_.bytes, (end_ - kHeaderBytes) / row_bytes, fmt::join(row_shape_, ", "));
  constexpr char kFieldBytes = kHeaderBytes - 10;  // After the magic word, the version and this length.
  const std::string prefix = {'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, kFieldBytes, 0};
  file_.write(prefix + fmt::format("{:<{}}\n", fields, kFieldBytes - 1));
}

}  // namespace dspk
