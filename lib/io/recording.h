// A recording, whatever its format: what its columns mean, and its stored samples.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/range.h"
#include "base/site.h"
#include "base/warnings.h"
#include "config/settings.h"
#include "io/layout.h"

namespace dspk {

inline constexpr int kMaxChannels = 4096;

enum class Role { signal, sync };
NLOHMANN_JSON_SERIALIZE_ENUM(Role, {{Role::signal, "signal"}, {Role::sync, "sync"}})

struct Column {
  Role role = Role::signal;
  double gain_uv = 1;
  double offset_uv = 0;
  double sample_shift = 0;
  Site site;
};

struct RecordingInfo {
  std::filesystem::path path;
  std::vector<std::filesystem::path> files;  ///< All that are read, metadata included.
  std::string format;
  Dtype dtype;
  Layout layout = Layout::time_major;
  double sample_rate_hz = 0;
  std::optional<int64_t> samples;  ///< None for metadata without its data file.
  std::vector<Column> columns;

  int64_t frame_bytes() const { return std::ssize(columns) * dtype.bytes; }
};

class Recording {
 public:
  explicit Recording(RecordingInfo info) : info_(std::move(info)) {}
  virtual ~Recording() = default;

  const RecordingInfo& info() const { return info_; }

  /// Copies `part` of the samples, as stored, to its place in `bytes`, which holds the samples of `whole` in
  /// the recording's layout. Several threads may read at once.
  virtual void read(Range part, Range whole, std::span<std::byte> bytes) const = 0;

 private:
  RecordingInfo info_;
};

/// The schema of a config's `input`.
Json input_schema();

/// Opens `input.path`. What the recording's own metadata says is written into `input`.
std::unique_ptr<Recording> open_recording(Json& input, const Place& place, Warnings& warnings);

/// The samples that `start_s` and `end_s` select. Fails if there are none.
Range selected_samples(const RecordingInfo& info, const Settings& input, Warnings& warnings);

/// What `{name}` stands for: readable, and different for different files.
std::string recording_name(const RecordingInfo& info);

/// What `info --json` prints.
Json describe(const RecordingInfo& info);

}  // namespace dspk
