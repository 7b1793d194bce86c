#include "io/joined.h"

#include <cmath>
#include <cstring>
#include <map>

#include "io/identity.h"

namespace dspk {
namespace {

constexpr double kMaxGapSeconds = 24 * 3600;

class Joined : public Recording {
 public:
  struct Piece {
    std::unique_ptr<Recording> recording;
    int64_t first_sample;
    Range used;  ///< In the whole.
  };

  Joined(RecordingInfo info, std::vector<Piece> pieces)
      : Recording(std::move(info)), pieces_(std::move(pieces)) {}

  void read(Range part, Range whole, std::span<std::byte> bytes) const override {
    auto piece = std::partition_point(pieces_.begin(), pieces_.end(),
                                      [&](const Piece& p) { return p.used.end <= part.begin; });
    if (piece - pieces_.begin() >= 2) piece[-2].recording->rest();
    for (int64_t next = part.begin; next < part.end; next = piece++->used.end) {
      if (next < piece->used.begin) bridge(piece[-1], *piece, part, whole, bytes);
      const Range inside = part.within(piece->used);
      if (!inside.empty())
        piece->recording->read(inside.shifted(-piece->first_sample), whole.shifted(-piece->first_sample),
                               bytes);
    }
  }

  void expect(const std::vector<Range>& ranges) const override {
    for (const Piece& piece : pieces_) {
      std::vector<Range> own;
      for (const Range range : ranges) {
        if (!range.within(piece.used).empty())
          own.push_back(range.within(piece.used).shifted(-piece.first_sample));
      }
      piece.recording->expect(own);
    }
  }

  int64_t cache_bytes() const override { return 2 * pieces_.front().recording->cache_bytes(); }

 private:
  /// Draws a line over the gap between two pieces, so that filters do not ring. Digital lines keep their
  /// state.
  void bridge(const Piece& before, const Piece& after, Range part, Range whole,
              std::span<std::byte> bytes) const {
    const Range gap{before.used.end, after.used.begin};
    const Range wanted = part.within(gap);
    const int64_t columns = std::ssize(info().columns);
    const Steps steps = Steps::dense(info().layout, whole.size(), columns);
    with_type(info().dtype, [&]<class T>(T) {
      const auto frame = [&](const Piece& piece, int64_t sample) {
        std::vector<T> values(columns);
        const Range one = Range{sample, sample + 1}.shifted(-piece.first_sample);
        piece.recording->read(one, one, std::as_writable_bytes(std::span(values)));
        return std::vector<double>(values.begin(), values.end());
      };
      const std::vector<double> left = frame(before, gap.begin - 1);
      const std::vector<double> right = frame(after, gap.end);
      for (int64_t t = wanted.begin; t < wanted.end; ++t) {
        const double share = static_cast<double>(t - gap.begin + 1) / static_cast<double>(gap.size() + 1);
        for (int64_t c = 0; c < columns; ++c) {
          const double level =
              info().columns[c].role == Role::sync ? left[c] : std::lerp(left[c], right[c], share);
          const auto value = static_cast<T>(std::is_integral_v<T> ? std::round(level) : level);
          std::memcpy(&bytes[((t - whole.begin) * steps.row + c * steps.column) * sizeof(T)], &value,
                      sizeof(T));
        }
      }
    });
  }

  std::vector<Piece> pieces_;
};

/// `a` is the description of the first file.
void check_match(const Json& a, const RecordingInfo& other) {
  const Place place = file_place(other.path);
  if (!other.samples) place.fail("has no data file, so it cannot be joined");
  const Json b = describe(other);
  for (const char* key : {"dtype", "layout", "channels", "sample_rate_hz", "roles", "gain_uv", "offset_uv",
                          "positions_um", "groups", "sample_shifts"}) {
    if (a[key] != b[key]) {
      place.fail("cannot be joined to {}: they differ in {}{}", a["path"].get<std::string>(), key,
                 a[key].is_array() || b[key].is_array()
                     ? ""
                     : fmt::format(" ({} and {})", json_line(b[key]), json_line(a[key])));
    }
  }
}

/// One file's part of a digital input.
struct Share {
  DigitalInput input;
  int64_t first_sample;
  Range used;
};

std::vector<Level> joined_levels(const std::vector<Share>& shares, Range range, Warnings& warnings) {
  std::vector<Level> levels;
  auto share = std::partition_point(shares.begin(), shares.end(),
                                    [&](const Share& s) { return s.used.end <= range.begin; });
  for (; share != shares.end() && share->used.begin < range.end; ++share) {
    for (const Level level :
         share->input.levels(range.within(share->used).shifted(-share->first_sample), warnings))
      levels.push_back({level.sample + share->first_sample, level.bit, level.is_high});
  }
  return levels;
}

std::vector<DigitalInput> joined_inputs(const std::vector<Joined::Piece>& pieces) {
  std::map<std::string, std::vector<Share>> by_name;
  for (const Joined::Piece& piece : pieces) {
    for (const DigitalInput& input : piece.recording->info().digital_inputs)
      by_name[input.name].push_back({input, piece.first_sample, piece.used});
  }
  std::vector<DigitalInput> inputs;
  inputs.reserve(by_name.size());
  for (auto& named : by_name)
    inputs.push_back({named.first, std::bind_front(joined_levels, std::move(named.second))});
  return inputs;
}

}  // namespace

std::optional<int64_t> gap_between(const RecordingInfo& earlier, const RecordingInfo& later) {
  if (!earlier.place || !later.place || !earlier.samples || earlier.place->series != later.place->series)
    return std::nullopt;
  int64_t gap = later.place->first_sample - (earlier.place->first_sample + *earlier.samples);
  // A clock that has started again belongs to another acquisition.
  if (!later.place->is_intan) return gap > -*earlier.samples ? std::optional(gap) : std::nullopt;

  gap = static_cast<int32_t>(gap);
  constexpr double kSlackSeconds = 2;  // Names count whole seconds.
  const double advance_s = static_cast<double>(*earlier.samples + gap) / earlier.sample_rate_hz;
  const bool names_agree =
      earlier.place->named_time_s && later.place->named_time_s &&
      std::abs(*later.place->named_time_s - *earlier.place->named_time_s - advance_s) <= kSlackSeconds;
  const bool runs_on = names_agree || static_cast<double>(std::abs(gap)) < earlier.sample_rate_hz;
  return runs_on && 2 * gap > -*earlier.samples ? std::optional(gap) : std::nullopt;
}

std::unique_ptr<Recording> join(std::vector<std::unique_ptr<Recording>> recordings, Warnings& warnings) {
  RecordingInfo info = recordings.front()->info();
  info.data_files.clear();
  info.metadata_files.clear();
  info.jumps.clear();
  const Json first_description = describe(info);
  std::vector<int64_t> gaps = {0};
  for (size_t i = 0; i < recordings.size(); ++i) {
    check_match(first_description, recordings[i]->info());
    if (i > 0) gaps.push_back(gap_between(recordings[i - 1]->info(), recordings[i]->info()).value_or(0));
  }

  std::vector<Joined::Piece> pieces;
  int64_t end = 0;
  for (size_t i = 0; i < recordings.size(); ++i) {
    const RecordingInfo& own = recordings[i]->info();
    const int64_t first = i == 0 ? 0 : info.parts.back().first_sample + info.parts.back().samples + gaps[i];
    const std::string name = own.path.filename().string();
    if (static_cast<double>(first - end) > kMaxGapSeconds * info.sample_rate_hz) {
      file_place(own.path).fail(
          "starts more than the limit of 24 hours after the file before it; run them apart");
    }
    if (first > end) {
      info.gaps.push_back({end, first});
      warnings.add("{} samples are missing before {}; they are bridged, and no spikes are sought there",
                   first - end, name);
    }
    if (first < end)
      warnings.add("{} overlaps the file before it; its first {} samples are dropped", name, end - first);

    info.parts.push_back({own.path, first, own.samples.value_or(0)});
    info.data_files.insert(info.data_files.end(), own.data_files.begin(), own.data_files.end());
    info.metadata_files.insert(info.metadata_files.end(), own.metadata_files.begin(),
                               own.metadata_files.end());
    for (const Jump jump : own.jumps) info.jumps.push_back({first + jump.sample, jump.missing});
    const Range used{std::max(first, end), first + info.parts.back().samples};
    if (used.empty()) continue;
    pieces.push_back({std::move(recordings[i]), first, used});
    end = used.end;
  }
  info.samples = end;
  info.digital_inputs = joined_inputs(pieces);
  return std::make_unique<Joined>(std::move(info), std::move(pieces));
}

}  // namespace dspk
