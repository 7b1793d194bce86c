#include "io/formats/openephys_probe.h"

#include <cmath>
#include <map>
#include <pugixml.hpp>
#include <set>

#include "base/text.h"
#include "io/formats/neuropixels.h"

namespace dspk {
namespace {

using Position = std::array<double, 2>;
using Sites = std::map<int, Position>;  ///< By hardware channel.

constexpr int kBaseChannels = 384;

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// The first number in a name such as "CH12" or "CH128_3".
std::optional<int> number_in(std::string_view name) {
  const size_t first = std::min(name.find_first_of("0123456789"), name.size());
  const std::optional<double> number =
      parse_number(name.substr(first, name.find_first_not_of("0123456789", first) - first));
  return number && *number < 100'000 ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

pugi::xml_node processor(const pugi::xml_node& root, int id) {
  return root.find_node([&](const pugi::xml_node& node) {
    return node.name() == std::string_view("PROCESSOR") &&
           node.attribute("nodeId").as_int(node.attribute("NodeId").as_int(-1)) == id;
  });
}

std::string part_number(const pugi::xml_node& probe) {
  return probe.attribute("probe_part_number").as_string(probe.attribute("probePartNumber").as_string());
}

/// Probes and their streams are listed in the same order. One with an LF band has two streams.
pugi::xml_node probe_of(const pugi::xml_node& source, const OpenEphysStream& stream, const Place& place) {
  std::vector<pugi::xml_node> probes;
  for (const pugi::xpath_node& found :
       source.select_nodes("./EDITOR/NP_PROBE | ./EDITOR/*/*[CHANNELS or SELECTED_ELECTRODES] | "
                           "./EDITOR/*/*/*[SELECTED_ELECTRODES]")) {
    if (found.node().attribute("isEnabled").as_bool(true)) probes.push_back(found.node());
  }
  if (!stream.name) {
    int streams = 0;
    for (const pugi::xml_node& probe : probes) {
      const std::optional<ProbeModel> model = probe_model(part_number(probe));
      if (!model || stream.index < (streams += model->multiplexing == Multiplexing::np2 ? 1 : 2))
        return probe;
    }
    place.fail("lists no probe for stream {}", stream.index);
  }
  const auto probe_name = [](std::string name) {
    return name.ends_with("-AP") || name.ends_with("-LFP") ? name.erase(name.rfind('-')) : name;
  };
  const bool is_onix = contains(source.attribute("name").as_string(), "ONIX");
  std::vector<std::string> names;
  for (const pugi::xml_node& listed : source.children("STREAM")) {
    const std::string name = probe_name(listed.attribute("name").as_string());
    const bool is_probe = is_onix ? contains(name, "Probe") : !contains(name, "ADC");
    if (is_probe && (names.empty() || names.back() != name)) names.push_back(name);
  }
  const auto found = std::find(names.begin(), names.end(), probe_name(*stream.name));
  if (found == names.end() || names.size() != probes.size()) {
    place.fail("its {} probes do not match the streams {}, or lack {}", probes.size(), fmt::join(names, ", "),
               *stream.name);
  }
  return probes[found - names.begin()];
}

Sites sites_of(const pugi::xml_node& probe, const ProbeModel& model, const Place& place) {
  const auto values_in = [&](const char* element) {
    // A quad base names channels CHk_shank. Where one element has all four shanks, they follow each other.
    std::set<int> shanks;
    std::map<int, double> values;
    const auto shank_in = [](std::string_view name) {
      return contains(name, "_") ? number_in(name.substr(name.find('_'))).value_or(0) % 4 : 0;
    };
    for (const pugi::xml_attribute& entry : probe.child(element).attributes())
      shanks.insert(shank_in(entry.name()));
    for (const pugi::xml_attribute& entry : probe.child(element).attributes()) {
      const std::optional<int> channel = number_in(entry.name());
      const std::optional<double> value = parse_number(entry.value());
      if (!channel || !value || std::abs(*value) > 1e6)
        place.fail("{} has the entry {:.20}=\"{:.20}\"", element, entry.name(), entry.value());
      values[*channel + (shanks.size() > 1 ? kBaseChannels * shank_in(entry.name()) : 0)] = *value;
    }
    return values;
  };
  Sites sites;
  for (const auto& [channel, electrode] : values_in("SELECTED_ELECTRODES"))
    sites[channel] = model.position_um(static_cast<int>(std::abs(electrode)));
  if (!sites.empty()) return sites;
  const std::map<int, double> ys = values_in("ELECTRODE_YPOS");
  for (const auto& [channel, x] : values_in("ELECTRODE_XPOS")) {
    if (!ys.contains(channel)) place.fail("ELECTRODE_YPOS lacks channel {}", channel);
    sites[channel] = {x, ys.at(channel)};
  }
  if (sites.empty()) place.fail("gives no electrode positions for the probe");
  return sites;
}

int shank_at(const Position& position, const ProbeModel& model) {
  return std::clamp(static_cast<int>(position[0] / ProbeModel::kShankPitchUm), 0, model.shanks - 1);
}

/// Reads the sites back as electrode numbers. Versions of the GUI put x = 0 in different places.
struct Electrodes {
  double x_shift_um = INFINITY;
  std::map<int, int> channel_of;

  Electrodes(const Sites& sites, const ProbeModel& model) {
    const auto row_at = [&](const Position& position) {
      return static_cast<int>(std::lround(position[1] / model.dy_um));
    };
    const auto from_first_column = [&](const Position& position) {
      return position[0] - model.position_um(shank_at(position, model), 0, row_at(position))[0];
    };
    for (const auto& site : sites) x_shift_um = std::min(x_shift_um, from_first_column(site.second));
    for (const auto& [channel, position] : sites) {
      const auto column = static_cast<int>(
          model.columns == 1 ? 0 : std::lround((from_first_column(position) - x_shift_um) / model.dx_um));
      channel_of[shank_at(position, model) * model.electrodes_per_shank() + row_at(position) * model.columns +
                 column] = channel;
    }
  }
};

/// The hardware channel of each of the `signals` by their names, which count from 0 or from 1. Empty if
/// unknown.
std::vector<int> channels_by_name(const std::vector<size_t>& signals, const OpenEphysStream& stream,
                                  const Sites& sites, const pugi::xml_node& root) {
  std::vector<int> numbers;
  numbers.reserve(signals.size());
  for (const size_t column : signals) numbers.push_back(number_in(stream.channel_names[column]).value_or(-1));
  const std::set<int> distinct(numbers.begin(), numbers.end());
  if (distinct.size() != numbers.size() || *distinct.begin() < 0) return {};
  const int channels = std::max(sites.rbegin()->first + 1, static_cast<int>(sites.size()));

  std::optional<int> base;
  if (*distinct.begin() == 0) base = 0;
  if (*distinct.rbegin() == channels && !base) base = 1;
  // For a subset, the Record Node's mask tells which channel came first.
  for (const pugi::xpath_node& listed : root.select_nodes("//STREAM[@recording_state]")) {
    const std::string_view mask = listed.node().attribute("recording_state").as_string();
    const bool is_ours = listed.node().attribute("name").as_string() == stream.name &&
                         std::count(mask.begin(), mask.end(), '1') == std::ssize(stream.channel_names);
    if (!base && is_ours && !stream.is_remapped) base = numbers[0] - static_cast<int>(mask.find('1'));
  }
  // Only names of the form CHk ever counted from 0.
  if (!base && !stream.channel_names[signals[0]].starts_with("CH")) base = 1;
  if (!base || (*base != 0 && *base != 1) || *distinct.rbegin() - *base >= channels) return {};
  for (int& number : numbers) number -= *base;
  return numbers;
}

void place_columns(const pugi::xml_node& root, const Place& place, bool is_own, const OpenEphysStream& stream,
                   RecordingInfo& info) {
  const pugi::xml_node probe = probe_of(processor(root, stream.processor_id), stream, place);
  const std::optional<ProbeModel> model = probe_model(part_number(probe));
  if (!model) place.fail("'{:.40}' is an unknown probe", part_number(probe));
  Sites sites = sites_of(probe, *model, place);
  // Before GUI 0.6, the shank's offset was added to y as well.
  if (std::string_view(root.select_node("/*/INFO/VERSION").node().child_value()).starts_with("0.5")) {
    for (auto& site : sites) site.second[1] -= shank_at(site.second, *model) * ProbeModel::kShankPitchUm;
  }
  const Electrodes electrodes(sites, *model);

  std::vector<size_t> signals;
  std::vector<int> numbered;
  for (size_t i = 0; i < info.columns.size(); ++i) {
    if (info.columns[i].role == Role::signal) signals.push_back(i);
    if (info.columns[i].role == Role::signal && stream.electrodes[i])
      numbered.push_back(stream.electrodes[i].value_or(0));
  }
  const bool has_numbers = numbered.size() == signals.size();
  if (!has_numbers && !is_own)
    place.fail("is that of another experiment, whose electrodes may have been others");
  // Each stream of a quad base may count its electrodes from its own shank.
  const int first_shank = shank_at(sites.begin()->second, *model);
  const bool is_one_shank = std::all_of(sites.begin(), sites.end(), [&](const auto& site) {
    return shank_at(site.second, *model) == first_shank;
  });
  std::vector<int> channels;
  for (int& electrode : numbered) {
    if (is_one_shank && contains(probe.child("CHANNELS").first_attribute().name(), "_")) {
      electrode = electrode % model->electrodes_per_shank() + first_shank * model->electrodes_per_shank();
    }
    if (electrodes.channel_of.contains(electrode)) channels.push_back(electrodes.channel_of.at(electrode));
  }
  // The settings are saved once, but electrodes can be chosen anew between recordings.
  const bool is_stale = has_numbers && channels.size() != signals.size();
  if (!has_numbers || is_stale) channels = channels_by_name(signals, stream, sites, root);
  if (channels.empty())
    place.fail("the names in structure.oebin do not tell which of its channels were recorded");

  const bool is_lf = info.sample_rate_hz < 10000;
  info.lacks_lfp = model->multiplexing != Multiplexing::np2 && !is_lf;
  for (size_t i = 0; i < signals.size(); ++i) {
    Column& column = info.columns[signals[i]];
    column.sample_shift = sample_shift(model->multiplexing, channels[i], is_lf);
    if (!is_stale && !sites.contains(channels[i])) {
      column.role = Role::unused;  // Some versions leave the reference site out of the list.
      continue;
    }
    Position position = is_stale ? model->position_um(numbered[i]) : sites.at(channels[i]);
    if (is_stale) position[0] += electrodes.x_shift_um;
    column.site = {position, shank_at(position, *model)};
  }
}

}  // namespace

void add_probe(const std::filesystem::path& settings, bool is_own, const OpenEphysStream& stream,
               RecordingInfo& info) {
  const Place place = file_place(settings);
  info.metadata_files.push_back(settings);
  try {
    const std::string text = read_text(place);
    pugi::xml_document document;
    const pugi::xml_parse_result result = document.load_buffer(text.data(), text.size());
    if (!result) place.fail("is not valid XML at byte {}: {}", result.offset, result.description());
    place_columns(document, place, is_own, stream, info);
  } catch (const Error& error) {
    info.geometry_fault = error.what();
  }
}

}  // namespace dspk
