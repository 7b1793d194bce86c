#include "io/description.h"

#include "config/schema.h"
#include "io/identity.h"
#include "io/probe_file.h"

namespace dspk {
namespace {

constexpr size_t kMaxFiles = 100'000;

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

/// Calls assign(column, entry) for each signal column, if `key` is given.
template <class Assign>
void for_each_signal(const Description& description, const std::string& key, std::vector<Column>& columns,
                     Assign assign) {
  const Json list = per_column(description, key, columns.size());
  for (size_t i = 0; i < list.size(); ++i) {
    if (columns[i].role != Role::signal) continue;
    if (list[i].is_null()) (description.place(key) / i).fail("only a column in sync_channels may have null");
    assign(columns[i], list[i]);
  }
}

// The reader has used these keys if it needed them. If it did not, they must not be silently at odds with it.
void check_shape(const Description& description, const RecordingInfo& info) {
  const Json actual = describe(info);
  for (const char* key : {"dtype", "channels", "layout"}) {
    if (!description.settings.has(key) || description.settings.get<Json>(key) == actual[key]) continue;
    description.place(key).fail(
        "{} has {} by its own metadata; remove this key, or ignore that with --set input.format=raw",
        info.path.filename().string(), json_line(actual[key]));
  }
  if (info.format != "raw" && description.settings.find<int64_t>("header_bytes").value_or(0) != 0) {
    description.place("header_bytes").fail("applies only to a raw file, and this one is {}", info.format);
  }
}

void apply_sync(const Description& description, std::vector<Column>& columns) {
  const auto listed = description.settings.find<std::vector<size_t>>("sync_channels");
  if (!listed) return;
  for (Column& column : columns) {
    if (column.role == Role::sync) column.role = Role::signal;
  }
  for (const size_t sync : *listed) {
    if (sync >= columns.size()) {
      description.place("sync_channels")
          .fail("{} is not a column; they are 0 to {}", sync, columns.size() - 1);
    }
    columns[sync] = {.role = Role::sync, .gain_uv = columns[sync].gain_uv};
  }
}

void apply_scales(const Description& description, std::vector<Column>& columns) {
  const Json gains = per_column(description, "gain_uv", columns.size());
  const Json offsets = per_column(description, "offset_uv", columns.size());
  for (size_t i = 0; i < gains.size(); ++i) {
    Column& column = columns[i];
    const double gain = gains[i];
    if (column.role == Role::signal && std::abs(gain) < kMinGainUv)
      description.place("gain_uv").fail("column {} has a gain of zero", i);
    column.offset_uv *= gain / column.gain_uv;  // The count that stands for zero stays the same.
    if (column.range_uv) *column.range_uv *= std::abs(gain / column.gain_uv);
    if (column.threshold_uv) *column.threshold_uv *= gain / column.gain_uv;
    column.gain_uv = gain;
  }
  for (size_t i = 0; i < offsets.size(); ++i) columns[i].offset_uv = offsets[i];
  for_each_signal(description, "saturation_uv", columns,
                  [](Column& column, double limit) { column.saturation_uv = limit; });
}

/// Those of `probe`, or of `positions_um` in another order, wired by `channel_map` where that is given.
std::vector<Contact> described_contacts(const Description& description) {
  const Settings& settings = description.settings;
  if (settings.has("probe") == settings.has("positions_um")) {
    description.place(settings.has("probe") ? "probe" : "channel_map")
        .fail("give either probe or positions_um");
  }
  std::vector<Contact> contacts;
  if (settings.has("probe")) contacts = read_probe_file(settings.get<std::string>("probe"));
  for (const Json& position : settings.find<Json>("positions_um").value_or(Json::array())) {
    if (position.is_null())
      description.place("positions_um").fail("with channel_map it lists sites, so none is null");
    contacts.push_back({.site = {position.get<std::array<double, 2>>()}});
  }
  if (const auto wiring = settings.find<std::vector<int>>("channel_map")) {
    if (wiring->size() != contacts.size()) {
      description.place("channel_map")
          .fail("has {} entries, but there are {} sites", wiring->size(), contacts.size());
    }
    for (size_t i = 0; i < contacts.size(); ++i) contacts[i].column = (*wiring)[i];
  }
  return contacts;
}

void apply_contacts(const Description& description, std::vector<Column>& columns) {
  const Place place = description.place(description.settings.has("channel_map") ? "channel_map" : "probe");
  for (Column& column : columns) column.site = {};
  for (const auto& [site, column] : described_contacts(description)) {
    if (!column)
      place.fail(
          "this probe file does not say how its contacts are wired; give each one's column in "
          "input.channel_map");
    if (*column < 0) continue;
    if (*column >= std::ssize(columns))
      place.fail("a site is wired to column {}, but the file has only {}", *column, columns.size());
    if (columns[*column].site.position_um) place.fail("two sites are wired to column {}", *column);
    columns[*column].site = site;
  }
  for (Column& column : columns) {
    if (column.role == Role::signal && !column.site.position_um) column.role = Role::unused;
  }
}

bool has_groups_up_to(const std::vector<Column>& columns, int size) {
  std::map<std::optional<int>, int> sizes;
  return std::all_of(columns.begin(), columns.end(), [&](const Column& column) {
    return column.role != Role::signal || (column.site.group && ++sizes[column.site.group] <= size);
  });
}

void apply_groups(const Description& description, std::vector<Column>& columns) {
  for_each_signal(description, "groups", columns,
                  [](Column& column, int group) { column.site.group = group; });
  if (description.settings.has("groups") && description.settings.has("group_size"))
    description.place("group_size").fail("give groups or group_size, not both");
  const std::string key = description.settings.has("group_size") ? "group_size" : "fallback_group_size";
  const auto size = description.settings.find<int>(key);
  if (!size) return;
  if (key != "group_size" && (description.settings.has("groups") || has_groups_up_to(columns, *size))) return;
  // An unused column still takes its place in its tetrode.
  int wires = 0;
  for (Column& column : columns) {
    if (column.role == Role::signal || column.role == Role::unused) column.site.group = wires++ / *size;
  }
  if (wires % *size != 0) {
    description.place(key).fail(
        "{} signal columns do not divide into groups of {}; check input.channels, list the sync_channels, or "
        "give groups",
        wires, *size);
  }
}

}  // namespace

Json dtype_schema() {
  return type::choice({"int8", "uint8", "int16", "uint16", "int32", "uint32", "float32"});
}

Json input_schema() {
  const auto each = [](const Json& item) { return type::list(type::or_null(item), 1, kMaxChannels); };
  return type::object({
      {"path", type::text(),
       "A data or metadata file, a folder to search, or `-` for frames on standard input."},
      {"files", type::list(type::text(), 1, kMaxFiles),
       "In place of `path`: files to join into one recording."},
      {"stream", type::text(),
       "Which stream, where there are several: its name, or the end of it, such as `lf`."},
      {"band", type::choice({"spikes", "lfp", "all"}),
       "Without `stream`, which streams a search takes: those that hold spikes, which is the default; those "
       "that hold the LFP; or all."},
      {"format", type::choice({"raw"}),
       "Reads the file as raw, whatever its name and the metadata beside it."},
      {"dtype", dtype_schema(), "The type of a stored sample, little-endian. A raw file needs it."},
      {"channels", type::integer(1, kMaxChannels),
       "Columns in the file, sync included. A raw file needs it."},
      {"sample_rate_hz", type::number(kMinRateHz, kMaxRateHz),
       "Frames a second; may be fractional. A raw or `.npy` file needs it."},
      {"gain_uv", type::one_or_list(type::number(-kMaxGainUv, kMaxGainUv), kMaxChannels),
       "µV = stored × gain_uv + offset_uv. One number, or one a column; 1 if nothing gives it."},
      {"offset_uv", type::one_or_list(type::number(-kMaxOffsetUv, kMaxOffsetUv), kMaxChannels),
       "One number, or one a column; 0 if nothing gives it."},
      {"saturation_uv", type::one_or_list(type::positive(1e15), kMaxChannels),
       "For `blank`: the amplifier clips at plus and minus this. By default the metadata's range, or that of "
       "`dtype`."},
      {"layout", type::choice({"time_major", "channel_major"}),
       "`time_major`, the default, stores frame after frame; `channel_major` stores column after column."},
      {"header_bytes", type::integer(0, int64_t{1} << 50), "Bytes to skip at a raw file's start."},
      {"positions_um", each(type::list(type::number(-1e9, 1e9), 2, 2)),
       "`[x, y]` for each column; with `channel_map`, for each site."},
      {"probe", type::text(), "In place of `positions_um`: a probeinterface or Kilosort probe file."},
      {"channel_map", type::list(type::integer(-1, kMaxChannels - 1), 1, kMaxContacts),
       "The column of each site of `probe` or `positions_um`; −1 if it is not connected. Other columns are "
       "unused."},
      {"groups", each(type::integer(-1, 1'000'000)),
       "A shank or tetrode number for each column. Channels of different groups are never neighbours."},
      {"group_size", type::integer(1, kMaxChannels),
       "In place of `groups`: so many consecutive signal columns a group."},
      {"fallback_group_size", type::integer(1, kMaxChannels),
       "As `group_size`, but it gives way to that, to `groups`, and to the file's own groups if none is "
       "larger. The run prints the groups."},
      {"sample_shifts", each(type::number(-kMaxSampleShift, kMaxSampleShift)),
       "How late each column is sampled, in samples."},
      {"sync_channels", type::list(type::integer(0, kMaxChannels - 1), 0, kMaxChannels),
       "Columns that hold digital lines. Only `edges` sees them."},
      {"start_s", type::number(0, 1e9), "Where to start. Spike times still count from the file's start."},
      {"end_s", type::positive(1e9), "Where to end. With it, a cut-off raw file's whole frames are read."},
  });
}

Place Description::place(const std::string& key) const {
  if (sidecar && sidecar_keys.contains(key)) return file_place(*sidecar) / key;
  // Only a config that gives the file's shape itself can be wrong whatever the recording.
  const bool gives_shape = settings.has("channels") && !sidecar_keys.contains("channels");
  return gives_shape && key != "channels" ? settings.wrong(key) : settings.unsuited(key);
}

void apply_description(const Description& description, RecordingInfo& info) {
  const Settings& settings = description.settings;
  std::vector<Column>& columns = info.columns;
  check_shape(description, info);
  info.sample_rate_hz = settings.find<double>("sample_rate_hz").value_or(info.sample_rate_hz);
  apply_sync(description, columns);
  apply_scales(description, columns);
  if (settings.has("probe") || settings.has("channel_map")) {
    apply_contacts(description, columns);
  } else if (settings.has("positions_um")) {
    for_each_signal(description, "positions_um", columns, [](Column& column, const Json& xy) {
      column.site.position_um = xy.get<std::array<double, 2>>();
    });
  } else if (info.geometry_fault) {
    throw Error(Blame::recording, "{}; give the geometry with input.probe or input.positions_um",
                *info.geometry_fault);
  }
  for_each_signal(description, "sample_shifts", columns,
                  [](Column& column, double shift) { column.sample_shift = shift; });
  apply_groups(description, columns);

  std::set<bool> has_position;
  for (const Column& column : columns) {
    if (column.role == Role::signal) has_position.insert(column.site.position_um.has_value());
  }
  if (has_position.size() > 1)
    description.place("sync_channels").fail("leaves a signal column that has no position");
  if (description.sidecar) info.metadata_files.push_back(*description.sidecar);
  if (settings.has("probe")) info.metadata_files.emplace_back(settings.get<std::string>("probe"));
}

}  // namespace dspk
