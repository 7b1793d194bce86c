// A recording, whatever its format: what its columns mean, and its stored samples.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/range.h"
#include "base/site.h"
#include "base/text.h"
#include "base/warnings.h"
#include "io/layout.h"

namespace dspk {

// The limits of a recording, whoever describes it.
inline constexpr int kMaxChannels = 4096;
inline constexpr double kMinRateHz = 1e-3;
inline constexpr double kMaxRateHz = 1e7;
inline constexpr double kMinGainUv = 1e-12;
inline constexpr double kMaxGainUv = 1e7;
inline constexpr double kMaxOffsetUv = 1e15;
inline constexpr double kMaxSampleShift = 64;

enum class Role { signal, unused, sync, aux };
NLOHMANN_JSON_SERIALIZE_ENUM(
    Role, {{Role::signal, "signal"}, {Role::unused, "unused"}, {Role::sync, "sync"}, {Role::aux, "aux"}})

struct Column {
  Role role = Role::signal;
  double gain_uv = 1;
  double offset_uv = 0;
  double sample_shift = 0;
  Site site;
  std::optional<double> range_uv;       ///< The converter's, by the metadata.
  std::optional<double> saturation_uv;  ///< By the user.
  std::optional<double> threshold_uv;   ///< For an analog line that carries the sync wave.
};

/// The level of a digital line from some sample on.
struct Level {
  int64_t sample = 0;
  int bit = 0;
  bool is_high = false;
};

/// Digital lines that are stored apart from the columns.
struct DigitalInput {
  std::string name;
  /// Every change in a range, by ascending sample. Levels that change nothing may be among them.
  std::function<std::vector<Level>(Range, Warnings&)> levels;
};

/// A file's place among those that one acquisition wrote in turn.
struct SeriesPlace {
  std::string series;        ///< The same for all of them.
  int64_t order = 0;         ///< Files with equal orders sort by name.
  int64_t first_sample = 0;  ///< On the acquisition's clock.
  /// Intan's clock has 32 bits, and starts again without a sign of it in the names, so a join needs more
  /// evidence.
  bool is_intan = false;
  std::optional<double> named_time_s;  ///< The date and time in its name.
};

/// One of the files of a joined recording.
struct Part {
  std::filesystem::path path;
  int64_t first_sample = 0;  ///< Where its sample 0 lies in the whole.
  int64_t samples = 0;
};

/// A place where the timestamps do not advance by one sample.
struct Jump {
  int64_t sample = 0;   ///< The first one after it.
  int64_t missing = 0;  ///< Negative if time runs back.
};

struct RecordingInfo {
  std::filesystem::path path;
  std::optional<std::string> stream;
  std::string format;
  Dtype dtype = kFloat32;             ///< Of the bytes that read() gives.
  std::optional<std::string> stored;  ///< The file's own type, where the reader converts it.
  Layout layout = Layout::time_major;
  double sample_rate_hz = 0;
  std::optional<int64_t> samples;  ///< None for metadata without its data file, and for a pipe.
  std::vector<Column> columns;
  std::vector<DigitalInput> digital_inputs;
  bool lacks_lfp = false;  ///< Whether the probe sends the LFP in another stream.

  std::vector<std::filesystem::path> data_files;
  std::vector<std::filesystem::path> metadata_files;
  std::vector<Part> parts;
  std::vector<Range> gaps;  ///< Between the parts. They read as straight lines.
  std::vector<Jump> jumps;
  std::optional<SeriesPlace> place;
  /// Shared by an original and its processed copies, so that a search can leave the copies out.
  std::string origin;
  bool is_copy = false;
  /// Why the geometry that this format should give is unknown. An error, unless the config gives one.
  std::optional<std::string> geometry_fault;

  bool is_pipe() const { return path == kStandardStream; }
  int64_t frame_bytes() const { return std::ssize(columns) * dtype.bytes; }
  Strips strips() const { return {layout, std::ssize(columns), dtype}; }
};

class Recording {
 public:
  explicit Recording(RecordingInfo info) : info_(std::move(info)) {}
  virtual ~Recording() = default;

  const RecordingInfo& info() const { return info_; }
  RecordingInfo& info() { return info_; }

  /// Copies `part` of the samples, as stored, to its place in `bytes`, which holds the samples of `whole` in
  /// the recording's layout. Several threads may read at once.
  virtual void read(Range part, Range whole, std::span<std::byte> bytes) const = 0;

  // For a pipe.
  /// None until a read has met the end.
  virtual std::optional<int64_t> known_samples() const { return info_.samples; }
  /// Makes the reads that are under way return, with any content.
  virtual void abandon() const {}

  // For formats that decode in large blocks.
  /// Until the next call, these ranges will be read several times over. Not while reads are under way.
  virtual void expect(const std::vector<Range>& /*ranges*/) const {}
  /// Frees what was decoded for reads that are over.
  virtual void rest() const {}
  /// The memory that it takes while streaming.
  virtual int64_t cache_bytes() const { return 0; }

 private:
  RecordingInfo info_;
};

/// Whether the first frames of so many `bytes`, which end within a frame, can be read.
bool has_whole_frames(const RecordingInfo& info, int64_t bytes);
[[noreturn]] void fail_on_broken_frame(const Place& place, const RecordingInfo& info, int64_t bytes,
                                       bool has_header);

/// Copies the samples of `part` between two arrays of one layout, which hold `from_range` and `to_range`.
void copy_samples(const Strips& strips, Range part, std::span<const std::byte> from, Range from_range,
                  std::span<std::byte> to, Range to_range);

/// The levels of the bits in `mask`, for `words` that start at sample `first`: all at that sample, then the
/// changes.
std::vector<Level> levels_in(std::span<const uint32_t> words, int64_t first, uint32_t mask);

}  // namespace dspk
