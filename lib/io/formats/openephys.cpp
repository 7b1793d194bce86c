// Open Ephys binary: structure.oebin lists the streams, each a continuous.dat of interleaved int16.
#include <regex>

#include "base/text.h"
#include "config/schema.h"
#include "io/formats/flat.h"
#include "io/formats/format.h"
#include "io/formats/npy_header.h"
#include "io/formats/openephys_events.h"
#include "io/formats/openephys_probe.h"
#include "io/paths.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

bool is_structure(const fs::path& file) { return extension_of(file) == ".oebin"; }

fs::path folder_of(const fs::path& file) { return fs::weakly_canonical(fs::absolute(file).parent_path()); }

std::optional<fs::path> structure_of(const fs::path& file) {
  if (is_structure(file)) return file;
  if (folded(file.filename().string()) != "continuous.dat") return std::nullopt;
  return existing(folder_of(file).parent_path().parent_path() / "structure.oebin");
}

const Json& stream_schema() {
  static const Json id = type::integer(0, 1'000'000);
  static const Json channel = type::with_others({required("channel_name", type::any_text(), ""),
                                                 required("bit_volts", type::number(-1e7, 1e7), ""),
                                                 {"units", type::any_text(), "", ""},
                                                 {"history", type::any_text(), "", ""},
                                                 {"type", id}});
  static const Json schema =
      type::with_others({required("sample_rate", type::number(kMinRateHz, kMaxRateHz), ""),
                         required("num_channels", type::integer(1, kMaxChannels), ""),
                         required("channels", type::list(channel, 1, kMaxChannels), ""),
                         {"source_processor_name", type::any_text(), "", ""},
                         {"source_processor_id", id, "", 0},
                         {"source_processor_sub_idx", id, "", 0},
                         {"stream_name", type::any_text()}});
  return schema;
}

/// The streams' folders, which also serve as their names.
std::vector<std::string> stream_names(const Json& structure, const Place& place) {
  const Json stream = type::with_others({required("folder_name", type::text(), "")});
  const Json listed =
      checked(structure, type::with_others({required("continuous", type::list(stream, 0, 1024), "")}), place);
  std::vector<std::string> names;
  for (const Json& entry : listed["continuous"]) {
    const std::string folder = entry["folder_name"];
    names.push_back(folder.substr(0, folder.find_first_of("/\\")));
  }
  return names;
}

std::vector<std::string> streams(const fs::path& file) {
  if (!is_structure(file)) return {folder_of(file).filename().string()};
  return stream_names(read_json(file_place(file)), file_place(file));
}

Column column_of(const Settings& channel, const std::string& source) {
  static const std::regex not_neural(R"((^|[_-])(adc|aux|ai)[ _-]?\d)");
  const std::string name = folded(channel.get<std::string>("channel_name").substr(0, 200));
  const auto type = channel.find<int>("type");
  const auto scale = channel.get<double>("bit_volts");
  if (name.ends_with("sync")) return {.role = Role::sync};
  // Whatever `units` says, these count volts.
  if (type.value_or(0) != 0 || std::regex_search(name, not_neural) || source.starts_with("ni-daq"))
    return {Role::aux, 1e6 * scale};

  static const std::map<std::string, double> microvolts_in = {{"", 1},   {"uv", 1},   {"µv", 1},
                                                              {"μv", 1}, {"mv", 1e3}, {"v", 1e6}};
  const auto unit = microvolts_in.find(folded(channel.get<std::string>("units")));
  if (unit != microvolts_in.end()) return {Role::signal, unit->second * scale};
  // Other sensors have units of their own; an electrode must have a voltage.
  if (type == 0 || name.starts_with("ch"))
    channel.wrong("units").fail("'{:.20}' is not uV, mV or V", channel.get<std::string>("units"));
  return {Role::aux, scale};
}

std::optional<int> electrode_of(const Json& channel, const Place& place) {
  for (const Json& item : channel.value("channel_metadata", Json::array())) {
    if (!item.contains("name") || item["name"] != "electrode_index" || !item.contains("value")) continue;
    const Json value =
        checked(item["value"], type::one_or_list(type::integer(0, 1'000'000), 1), place / "channel_metadata");
    return value.front().get<int>();
  }
  return std::nullopt;
}

void add_geometry(const fs::path& structure, const OpenEphysStream& stream, RecordingInfo& info,
                  Warnings& warnings) {
  const fs::path experiment = folder_of(structure).parent_path();
  const std::string name = folded(experiment.filename().string());
  const std::string number =
      name.starts_with("experiment") ? name.substr(std::string_view("experiment").size()) : "1";
  const auto own =
      existing(experiment.parent_path() / (number == "1" ? "settings.xml" : "settings_" + number + ".xml"));
  const auto settings = own ? own : existing(experiment.parent_path() / "settings.xml");
  if (settings) return add_probe(*settings, own.has_value(), stream, info);
  warnings.add("{} has no settings.xml, so the probe's geometry and delays are unknown; give input.probe",
               experiment.parent_path().string());
}

void add_jumps(RecordingInfo& info, Warnings& warnings) {
  const auto path = sample_numbers_in(info.path.parent_path());
  if (!path) return;
  try {
    if (read_npy_header(*path).dtype_name() != "int64") return;
    const NpyIntegers<int64_t> numbers(*path);
    const int64_t count = numbers.size();
    const int64_t samples = info.samples.value_or(0);
    if (count != samples)
      warnings.add("{} has {} samples, but {} has {}", info.path.string(), samples, path->filename().string(),
                   count);
    info.jumps = find_jumps(std::min(count, samples), [&](int64_t i) { return numbers[i]; });
  } catch (const Error& error) {
    warnings.add("{}; so jumps in time are not looked for", error.what());
  }
}

std::unique_ptr<Recording> open(const Opening& opening) {
  const fs::path path = structure_of(opening.path).value_or(opening.path);
  const Json structure = read_json(file_place(path));
  const std::vector<std::string> names = stream_names(structure, file_place(path));
  const size_t index = is_structure(opening.path)
                           ? chosen_stream(opening, names)
                           : std::find(names.begin(), names.end(), streams(opening.path)[0]) - names.begin();
  if (index == names.size()) file_place(path).fail("does not list the stream of {}", opening.path.string());

  const Place place = file_place(path) / "continuous" / index;
  const Json& written = structure["continuous"][index];
  Json entry = checked(written, stream_schema(), place);
  Settings settings(entry, place);
  if (entry["channels"].size() != entry["num_channels"]) {
    settings.wrong("num_channels")
        .fail("is {}, but {} channels are listed", settings.get<int>("num_channels"),
              entry["channels"].size());
  }
  RecordingInfo info{.path = path,
                     .stream = names[index],
                     .format = "openephys",
                     .dtype = kInt16,
                     .sample_rate_hz = entry["sample_rate"],
                     .metadata_files = {path}};
  OpenEphysStream stream{.processor_id = entry["source_processor_id"],
                         .name = settings.find<std::string>("stream_name"),
                         .index = entry["source_processor_sub_idx"]};
  const std::string source = folded(settings.get<std::string>("source_processor_name"));
  bool has_signal = false;
  for (size_t i = 0; i < entry["channels"].size(); ++i) {
    const Settings channel = settings["channels"][i];
    info.columns.push_back(column_of(channel, source));
    stream.channel_names.push_back(channel.get<std::string>("channel_name"));
    stream.electrodes.push_back(electrode_of(written["channels"][i], channel.place()));
    stream.is_remapped =
        stream.is_remapped || channel.get<std::string>("history").find("Channel Map") != std::string::npos;
    has_signal = has_signal || info.columns.back().role == Role::signal;
  }
  const bool is_neuropixels = source.starts_with("neuropix") || source.starts_with("onebox") ||
                              (source.starts_with("onix") && names[index].find("Probe") != std::string::npos);
  if (is_neuropixels && has_signal) add_geometry(path, stream, info, opening.warnings);
  const bool is_replaced = opening.input.has("probe") || opening.input.has("positions_um");
  if (info.geometry_fault && is_replaced && !opening.input.has("sample_shifts")) {
    opening.warnings.add("{}; so the sampling delays are unknown. Give input.sample_shifts",
                         *info.geometry_fault);
  }

  if (const auto data = existing(path.parent_path() / "continuous" / names[index] / "continuous.dat")) {
    info.path = *data;
    info.samples = whole_units(*data, 0, info.frame_bytes(), opening.warnings);
    add_jumps(info, opening.warnings);
  }
  add_events(path, structure, names, stream.name, info);
  return open_flat(std::move(info), 0);
}

bool claims(const fs::path& file) { return structure_of(file).has_value(); }

}  // namespace

// A search only meets a continuous.dat where it started below structure.oebin.
const Format& openephys_format() {
  static const Format format{
      .claims = claims, .leads = claims, .open = open, .streams = streams, .owns_folder = claims};
  return format;
}

}  // namespace dspk
