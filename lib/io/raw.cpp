#include "io/raw.h"

#include "io/file.h"
#include "io/sidecar.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

class RawRecording : public Recording {
 public:
  RawRecording(const RecordingInfo& info, int64_t header_bytes)
      : Recording(info), file_(File::open(info.path)), header_bytes_(header_bytes) {}

  void read(Range part, Range whole, std::span<std::byte> bytes) const override {
    const Strips strips(info().layout, std::ssize(info().columns), info().dtype);
    for (int64_t i = 0; i < strips.count; ++i) {
      file_.read(bytes.subspan(strips.offset(i, part.begin - whole.begin, whole.size()),
                               part.size() * strips.sample_bytes),
                 header_bytes_ + strips.offset(i, part.begin, info().samples.value_or(0)));
    }
  }

 private:
  File file_;
  int64_t header_bytes_;
};

/// The list under `key` with an entry for each column; a single number is repeated. Empty if not given.
Json per_column(const Description& description, const std::string& key, size_t columns) {
  if (!description.settings.has(key)) return Json::array();
  Json value = description.settings.get<Json>(key);
  if (!value.is_array()) return std::vector<Json>(columns, value);
  if (value.size() != columns) {
    description.place(key).fail(
        "has {} entries, but there are {} channels; give one for each column of the file", value.size(),
        columns);
  }
  return value;
}

void assign_groups(const Description& description, std::vector<Column>& columns) {
  const auto size = description.settings.find<int>("group_size");
  if (!size) return;
  if (description.settings.has("groups"))
    description.place("group_size").fail("give groups or group_size, not both");
  int signals = 0;
  for (Column& column : columns) {
    if (column.role == Role::signal) column.site.group = signals++ / *size;
  }
  if (signals % *size != 0) {
    description.place("group_size")
        .fail("{} signal columns do not divide into groups of {}; list the sync_channels, or give groups",
              signals, *size);
  }
}

std::vector<Column> described_columns(const Description& description) {
  std::vector<Column> columns(description.settings.get<size_t>("channels"));
  for (const size_t sync :
       description.settings.find<std::vector<size_t>>("sync_channels").value_or(std::vector<size_t>())) {
    if (sync >= columns.size()) {
      description.place("sync_channels")
          .fail("{} is not a column; they are 0 to {}", sync, columns.size() - 1);
    }
    columns[sync].role = Role::sync;
  }
  const Json gains = per_column(description, "gain_uv", columns.size());
  const Json offsets = per_column(description, "offset_uv", columns.size());
  const Json shifts = per_column(description, "sample_shifts", columns.size());
  const Json positions = per_column(description, "positions_um", columns.size());
  const Json groups = per_column(description, "groups", columns.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    Column& column = columns[i];
    column.gain_uv = gains[i];
    column.offset_uv = offsets[i];
    if (column.role != Role::signal) continue;
    const auto entry = [&](const Json& list, const std::string& key) -> const Json& {
      if (list[i].is_null())
        (description.place(key) / i).fail("only a column in sync_channels may have null");
      return list[i];
    };
    if (std::abs(column.gain_uv) < 1e-12)
      description.place("gain_uv").fail("column {} has a gain of zero", i);
    if (!shifts.empty()) column.sample_shift = entry(shifts, "sample_shifts");
    if (!positions.empty())
      column.site.position_um = entry(positions, "positions_um").get<std::array<double, 2>>();
    if (!groups.empty()) column.site.group = entry(groups, "groups").get<int>();
  }
  assign_groups(description, columns);
  return columns;
}

int64_t count_frames(const RecordingInfo& info, int64_t header_bytes, bool may_be_cut_off,
                     Warnings& warnings) {
  const Place place{info.path.string(), Blame::recording};
  const auto file_bytes = static_cast<int64_t>(fs::file_size(info.path));
  if (file_bytes == 0) place.fail("the file is empty");
  const int64_t bytes = file_bytes - header_bytes;
  if (bytes <= 0)
    place.fail("the file has {} bytes, which leaves none after header_bytes of {}", file_bytes, header_bytes);

  const int64_t frames = bytes / info.frame_bytes();
  const int64_t rest = bytes % info.frame_bytes();
  if (rest == 0) return frames;
  // Without its end, a channel-major file does not show where its columns start.
  const bool recoverable = info.layout == Layout::time_major && frames > 0;
  if (may_be_cut_off && recoverable) {
    warnings.add("the last {} bytes of {} are not a whole frame, and are not read", rest, place.file);
    return frames;
  }
  place.fail(
      "its {} bytes{} are not a whole number of {}-byte frames ({} channels of {}); {} bytes are left over. "
      "Either "
      "the channel count is wrong (is there a sync column?), or the file was cut off{}",
      bytes, header_bytes > 0 ? " after the header" : "", info.frame_bytes(), info.columns.size(),
      info.dtype.name, rest,
      recoverable ? fmt::format("; if so, --set input.end_s={} reads its whole frames",
                                static_cast<double>(frames) / info.sample_rate_hz)
                  : "");
}

}  // namespace

std::vector<Key> raw_keys() {
  const auto each = [](const Json& item) { return type::list(type::or_null(item), 1, kMaxChannels); };
  return {
      {"dtype", type::choice({"int8", "uint8", "int16", "uint16", "int32", "uint32", "float32"}),
       "The type of a stored sample, little-endian. A raw file needs it."},
      {"channels", type::integer(1, kMaxChannels),
       "Columns in the file, sync included. A raw file needs it."},
      {"sample_rate_hz", type::number(1e-3, 1e7), "Frames a second; may be fractional. A raw file needs it."},
      {"gain_uv", type::one_or_list(type::number(-1e7, 1e7), kMaxChannels),
       "µV = stored × gain_uv + offset_uv. One number, or one a column; 1 if not given."},
      {"offset_uv", type::one_or_list(type::number(-1e15, 1e15), kMaxChannels),
       "One number, or one a column; 0 if not given."},
      {"layout", type::choice({"time_major", "channel_major"}),
       "`time_major`, the default, stores frame after frame; `channel_major` stores column after column."},
      {"header_bytes", type::integer(0, int64_t{1} << 50), "Bytes to skip at the file's start."},
      {"positions_um", each(type::list(type::number(-1e9, 1e9), 2, 2)), "`[x, y]` for each column."},
      {"groups", each(type::integer(-1, 1'000'000)),
       "A shank or tetrode number for each column. Channels of different groups are never neighbours."},
      {"group_size", type::integer(1, kMaxChannels),
       "In place of `groups`: so many consecutive signal columns a group."},
      {"sample_shifts", each(type::number(-64, 64)), "How late each column is sampled, in samples."},
      {"sync_channels", type::list(type::integer(0, kMaxChannels - 1), 0, kMaxChannels),
       "Columns that hold digital lines. The chain does not see them."},
  };
}

std::unique_ptr<Recording> open_raw(Json& input, const Place& place, Warnings& warnings) {
  Description description = merge_sidecar(input, place);
  Settings& settings = description.settings;
  std::vector<std::string> missing;
  for (const char* key : {"dtype", "channels", "sample_rate_hz"}) {
    if (!settings.has(key)) missing.emplace_back(key);
  }
  const fs::path path = description.data.value_or(description.sidecar.value_or(""));
  if (!missing.empty()) {
    throw Error(
        Blame::recording,
        "{}: nothing gives its {}. Describe a raw file in the config's \"input\", in a sidecar {}, or with "
        "--set input.{}=...",
        path.string(), fmt::join(missing, ", "),
        fs::path(path).replace_extension(".json").filename().string(), missing[0]);
  }
  settings.resolve("gain_uv", Json(1));
  settings.resolve("offset_uv", Json(0));
  const auto header_bytes = settings.resolve<int64_t>("header_bytes", 0);
  RecordingInfo info{.path = path,
                     .files = {path},
                     .format = "raw",
                     .dtype = dtype_named(settings.get<std::string>("dtype")),
                     .layout = settings.resolve("layout", Layout::time_major),
                     .sample_rate_hz = settings.get<double>("sample_rate_hz"),
                     .columns = described_columns(description)};
  if (description.sidecar) info.files.push_back(*description.sidecar);
  if (description.data) info.samples = count_frames(info, header_bytes, settings.has("end_s"), warnings);
  input["path"] = path.string();
  return std::make_unique<RawRecording>(info, header_bytes);
}

}  // namespace dspk
