// What flows between stages: which channels, at what rate, and how its samples map to the file's.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/range.h"
#include "base/site.h"
#include "dsp/fir.h"

namespace dspk {

/// Sample m of a stream lies at the file's sample first + (offset + m * step) / unit. Whole numbers keep that
/// exact after any number of hours.
struct Clock {
  int64_t first = 0;
  int64_t offset = 0;
  int64_t step = 1;
  int64_t unit = 1;

  /// The clock whose sample m lies at this one's phase + m * down / up; none if its terms grow too large.
  std::optional<Clock> resampled(Ratio ratio, int64_t phase) const;
  /// The sample of `other` that is nearest to `sample` of this clock. Clock() is the file's own.
  int64_t nearest(int64_t sample, const Clock& other) const;
};

struct Channel {
  int column = 0;  ///< In the file. This is its name, for users.
  Site site;
  double sample_shift = 0;  ///< In this stream's samples.
  double count_uv = 0;      ///< The size of one stored count; 0 for floating-point and whitened data.
};

inline constexpr double kMostRingingMs = 20;

struct Stream {
  std::vector<Channel> channels;
  int file_columns = 0;
  double rate_hz = 0;
  int64_t samples = 0;
  Clock clock;
  int64_t last_file_sample = 0;  ///< Of those read. After upsampling, the last samples lie beyond it.
  std::vector<int> dropped;      ///< The columns that were left out as bad.
  bool is_whitened = false;
  double ringing_ms = 0;  ///< One period of the lowest cut-off that it was filtered at, up to kMostRingingMs.

  int size() const { return static_cast<int>(channels.size()); }
  /// The nearest whole number of samples.
  int samples_in(double milliseconds) const;
  /// The samples of `other` that lie where `range` does here.
  Range on_clock_of(const Stream& other, Range range) const;
  /// How far from damage the filters' answer to it may reach.
  int damage_reach() const { return std::max(1, samples_in(std::max(1.0, ringing_ms))); }
  bool has_geometry() const { return channels.front().site.position_um.has_value(); }
  bool was_dropped(int column) const { return std::count(dropped.begin(), dropped.end(), column) > 0; }
  std::vector<Site> sites() const;
  std::vector<int> columns() const;
  /// For each column of the file, the list of its first channel here, or an empty one.
  std::vector<std::vector<int>> by_column(const std::vector<std::vector<int>>& lists) const;
  /// The same lists, with each channel named by its column.
  std::vector<std::vector<int>> as_columns(std::vector<std::vector<int>> lists) const;
  /// For each column of the file, its first channel here, or -1.
  std::vector<int> channel_of_column() const;
  /// Shrinks count_uv as far as a filter with these taps is sure to shrink the signal.
  void attenuate(const std::vector<double>& taps);
};

struct Spike {
  int64_t sample = 0;  ///< On the clock of the stage that holds it.
  int column = 0;
  float score = 0;          ///< In noise units, with the spike's sign.
  int unit = -1;            ///< Its template, if it has one.
  float amplitude_uv = 0;   ///< Once its trough is found.
  bool is_crowded = false;  ///< Whether it was told apart from another spike on its trough.
};

}  // namespace dspk
