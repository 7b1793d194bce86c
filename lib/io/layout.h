// The two orders in which a file holds its samples.
#pragma once

#include <cstdint>

#include "config/json.h"
#include "io/dtype.h"

namespace dspk {

enum class Layout { time_major, channel_major };
NLOHMANN_JSON_SERIALIZE_ENUM(Layout,
                             {{Layout::time_major, "time_major"}, {Layout::channel_major, "channel_major"}})

/// A time-major array is one strip of frames; a channel-major one has a strip for each column.
struct Strips {
  int64_t count;
  int64_t sample_bytes;

  Strips(Layout layout, int64_t columns, Dtype dtype)
      : count(layout == Layout::time_major ? 1 : columns), sample_bytes(columns / count * dtype.bytes) {}

  /// In bytes, within an array of `samples` samples.
  int64_t offset(int64_t strip, int64_t sample, int64_t samples) const {
    return (strip * samples + sample) * sample_bytes;
  }
};

/// Elements from one row, and from one column, to the next.
struct Steps {
  int64_t row;
  int64_t column;

  /// For `rows` × `columns` with no gaps.
  static Steps dense(Layout layout, int64_t rows, int64_t columns) {
    return layout == Layout::time_major ? Steps{columns, 1} : Steps{1, rows};
  }
};

}  // namespace dspk
