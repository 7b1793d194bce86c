#include "stages/unpacker.h"

#include <cmath>

namespace dspk {
namespace {

/// The count nearest to 0 µV. Taking it off first keeps the low bits of data that sits on a large offset.
float zero_count(Dtype dtype, const Unpacker::Source& source) {
  if (!dtype.is_integer()) return 0;
  const double span = std::ldexp(1, 8 * dtype.bytes);
  return static_cast<float>(std::clamp(std::round(-source.offset / source.gain), -span, span));
}

}  // namespace

Unpacker::Unpacker(Device& device, Dtype dtype, const std::vector<Source>& sources, bool checks)
    : checks_(checks) {
  const Shape shape(static_cast<int>(sources.size()), device.tuning());
  kernel_ = device.kernel("unpack", "unpack", shape.vector_width,
                          {{"STORED", std::string(dtype.c_name)},
                           {"WIDE", dtype.is_integer() && dtype.bytes == 4 ? "long" : "float"},
                           {"CHECKS", checks ? "1" : "0"},
                           {"LIMIT", fmt::format("{:e}f", kLargestValue)}});
  std::vector<int> columns;
  std::vector<int> adjacent(shape.width / shape.vector_width, 1);
  std::vector<float> zeros;
  std::vector<float> gains;
  std::vector<float> offsets;
  for (const Source& source : sources) {
    columns.push_back(source.column);
    zeros.push_back(zero_count(dtype, source));
    gains.push_back(static_cast<float>(source.gain));
    offsets.push_back(static_cast<float>(source.offset + zeros.back() * source.gain));
  }
  columns.resize(shape.width, columns.back());  // Padding has a gain of zero.
  for (int c = 0; c < shape.width; ++c) {
    if (c % shape.vector_width != 0 && columns[c] != columns[c - 1] + 1) adjacent[c / shape.vector_width] = 0;
  }
  columns_ = device.upload(columns);
  adjacent_ = device.upload(adjacent);
  zeros_ = device.upload(shape.padded(zeros));
  gains_ = device.upload(shape.padded(gains));
  offsets_ = device.upload(shape.padded(offsets));
}

std::optional<Unpacker::BadValue> Unpacker::run(Device& device, const Pointer& in, Steps steps,
                                                const Block& out, Range range) {
  const Shape& shape = out.shape;
  const auto rows = static_cast<int>(range.size());
  const int rows_each = device.tuning().rows_each(steps.column == 1);
  device.launch(kernel_, shape.items(rows, rows_each), in, out.at(range.begin), rows, rows_each, shape.width,
                shape.stride, steps.row, steps.column, columns_, adjacent_, zeros_, gains_, offsets_,
                checks_ ? first_bad_.reset(device, rows) : cl::Buffer());
  const int64_t sample = checks_ ? range.begin + first_bad_.read(device) : range.end;
  if (sample == range.end) return std::nullopt;
  const std::vector<float> row = out.row(device, sample);
  const auto bad =
      std::find_if_not(row.begin(), row.end(), [](float x) { return std::abs(x) <= kLargestValue; });
  return BadValue{sample, static_cast<int>(bad - row.begin()), *bad};
}

}  // namespace dspk
