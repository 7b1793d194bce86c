// What the report shows of a result. Its size does not grow with the recording's.
#pragma once

#include "base/range.h"
#include "report/plot.h"
#include "results/result_folder.h"

namespace dspk {

/// A column that holds signal.
struct SiteSummary {
  int column = 0;
  int group = 0;
  double x = 0;
  double depth = 0;                ///< y in µm; without geometry, the column.
  std::optional<double> noise_uv;  ///< None if no spikes were looked for on it.
  int64_t spikes = 0;
  std::string fault;  ///< Empty for a good one.

  /// Whether it could have given spikes.
  bool is_live() const { return noise_uv > 0; }
};

struct SpikeSummary {
  int64_t sample;
  int column;
  float score;
  float amplitude_uv;  ///< Without its sign.
  double depth;
};

struct Summary {
  Range samples;  ///< Of the file.
  int64_t blanked_samples = 0;
  double rate_hz = 0;
  bool has_geometry = false;
  std::map<int, SiteSummary> sites;        ///< By column.
  std::map<int, std::vector<int>> groups;  ///< Their columns.
  std::optional<int64_t> spikes;           ///< None without detect.
  int64_t live_sites = 0;
  double threshold = 0;
  std::vector<SpikeSummary> some_spikes;  ///< Evenly drawn.
  // For equal bins of time.
  std::vector<int64_t> spikes_by_time;
  std::vector<double> blanked_share;

  double seconds() const { return static_cast<double>(samples.size()) / rate_hz; }
  /// Those that are not blanked, but never none.
  double live_seconds() const { return time_s(std::max<int64_t>(1, samples.size() - blanked_samples)); }
  double time_s(int64_t sample) const { return static_cast<double>(sample) / rate_hz; }
  double bin_start_s(size_t bin) const {
    return time_s(samples.begin) +
           seconds() * static_cast<double>(bin) / static_cast<double>(spikes_by_time.size());
  }
  Axis time_axis() const { return {time_s(samples.begin), time_s(samples.end), "time (s)"}; }
  Axis depth_axis() const;
  /// Such as "shank 2" or "group 5".
  std::string group_name(int group) const {
    return fmt::format("{} {}", has_geometry ? "shank" : "group", group);
  }
};

Summary summarise(const ResultFolder& folder, const Json& run);

}  // namespace dspk
