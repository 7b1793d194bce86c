#include "io/probe_file.h"

#include <matio.h>

#include <map>
#include <memory>

#include "base/text.h"
#include "config/schema.h"
#include "config/settings.h"
#include "io/paths.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

Json list_of(const Json& item) { return type::list(item, 1, kMaxContacts); }

void check_length(const Settings& settings, const std::string& key, size_t contacts) {
  if (settings.has(key) && settings.get<Json>(key).size() != contacts) {
    settings.wrong(key).fail("has {} entries, but there are {} contacts", settings.get<Json>(key).size(),
                             contacts);
  }
}

/// Drops from three coordinates the one that never changes.
std::vector<std::array<double, 2>> in_plane(const Settings& probe) {
  const auto points = probe.get<std::vector<std::vector<double>>>("contact_positions");
  std::vector<size_t> axes = {0, 1};
  const auto is_level = [&](size_t axis) {
    return std::all_of(points.begin(), points.end(),
                       [&](const auto& point) { return point[axis] == points[0][axis]; });
  };
  for (const auto& point : points) {
    if (point.size() != points[0].size())
      probe.wrong("contact_positions").fail("mixes two and three coordinates");
  }
  if (points[0].size() == 3 && !is_level(2)) {
    if (!is_level(0) && !is_level(1))
      probe.wrong("contact_positions").fail("do not lie in one plane; give positions_um");
    axes = {is_level(1) ? 0U : 1U, 2};
  }
  const double scale = std::map<std::string, double>{{"um", 1}, {"mm", 1e3}, {"m", 1e6}}.at(
      probe.get<std::string>("si_units"));
  std::vector<std::array<double, 2>> positions;
  positions.reserve(points.size());
  for (const auto& point : points) positions.push_back({scale * point[axes[0]], scale * point[axes[1]]});
  return positions;
}

std::vector<Contact> from_probeinterface(const Json& file, const Place& place) {
  const Json schema = type::with_others(
      {required("si_units", type::choice({"um", "mm", "m"}), ""),
       required("contact_positions", list_of(type::list(type::number(-1e9, 1e9), 2, 3)), ""),
       {"device_channel_indices", list_of(type::integer(-1, 1'000'000))}});
  Json probes = checked(file["probes"], type::list(schema, 1, 1024), place / "probes");

  std::vector<Contact> contacts;
  int first_group = 0;
  for (size_t p = 0; p < probes.size(); ++p) {
    const Settings probe(probes[p], place / "probes" / p);
    const auto positions = in_plane(probe);
    check_length(probe, "device_channel_indices", positions.size());
    // Shank names are text in some files and numbers in others.
    const Json names = file["probes"][p].value("shank_ids", Json());
    if (!names.is_null() && (!names.is_array() || names.size() != positions.size())) {
      probe.wrong("shank_ids").fail("must be a list with an entry for each contact");
    }
    std::map<Json, int> shanks;
    for (size_t i = 0; i < positions.size(); ++i) shanks[names.is_null() ? names : names[i]];
    for (auto& shank : shanks) shank.second = first_group++;

    const auto wiring = probe.find<std::vector<int>>("device_channel_indices");
    for (size_t i = 0; i < positions.size(); ++i) {
      contacts.push_back({{positions[i], shanks[names.is_null() ? names : names[i]]},
                          wiring ? std::optional((*wiring)[i]) : std::nullopt});
    }
  }
  return contacts;
}

/// Both of Kilosort's files are lists by contact. They differ in their names, and in counting from 1 or from
/// 0.
std::vector<Contact> from_kilosort(const Json& file, const Place& place, const std::string& x,
                                   const std::string& y, int first_column) {
  const Json coordinates = list_of(type::number(-1e9, 1e9));
  Json lists =
      checked(file,
              type::with_others({required("chanmap", list_of(type::integer(first_column, 1'000'000)), ""),
                                 required(x, coordinates, ""),
                                 required(y, coordinates, ""),
                                 {"kcoords", list_of(type::integer(0, 1'000'000))},
                                 {"connected", list_of(type::integer(0, 1))}}),
              place);
  const Settings settings(lists, place);
  const size_t count = lists["chanmap"].size();
  for (const auto& list : lists.items()) check_length(settings, list.key(), count);

  std::vector<Contact> contacts(count);
  for (size_t i = 0; i < count; ++i) {
    contacts[i].site.position_um = {lists[x][i], lists[y][i]};
    if (settings.has("kcoords")) contacts[i].site.group = lists["kcoords"][i].get<int>();
    const bool is_connected = !settings.has("connected") || lists["connected"][i] == 1;
    contacts[i].column = is_connected ? lists["chanmap"][i].get<int>() - first_column : -1;
  }
  return contacts;
}

template <class T>
Json values_of(const matvar_t& variable) {
  const T* first = static_cast<const T*>(variable.data);
  return std::vector<double>(first, first + variable.nbytes / sizeof(T));
}

Json mat_variable(mat_t& file, const char* name, const Place& place) {
  using Variable = std::unique_ptr<matvar_t, decltype(&Mat_VarFree)>;
  const Variable header(Mat_VarReadInfo(&file, name), Mat_VarFree);
  if (!header) return nullptr;
  double count = 1;
  for (int axis = 0; axis < header->rank; ++axis) count *= static_cast<double>(header->dims[axis]);
  if (count > kMaxContacts) place.fail("{} has more than the limit of {} entries", name, kMaxContacts);
  if (count == 0) return nullptr;

  static const std::map<matio_classes, Json (*)(const matvar_t&)> readers = {
      {MAT_C_DOUBLE, values_of<double>}, {MAT_C_SINGLE, values_of<float>},
      {MAT_C_INT8, values_of<int8_t>},   {MAT_C_UINT8, values_of<uint8_t>},
      {MAT_C_INT16, values_of<int16_t>}, {MAT_C_UINT16, values_of<uint16_t>},
      {MAT_C_INT32, values_of<int32_t>}, {MAT_C_UINT32, values_of<uint32_t>},
      {MAT_C_INT64, values_of<int64_t>}, {MAT_C_UINT64, values_of<uint64_t>}};
  const auto reader = readers.find(header->class_type);
  if (reader == readers.end() || header->isComplex != 0) place.fail("{} is not a list of real numbers", name);
  const Variable variable(Mat_VarRead(&file, name), Mat_VarFree);
  if (!variable || variable->data == nullptr) place.fail("{} cannot be read; the file is damaged", name);
  return reader->second(*variable);
}

Json read_mat(const Place& place) {
  Mat_LogInitFunc("", [](int, char*) {});
  const std::unique_ptr<mat_t, decltype(&Mat_Close)> file(Mat_Open(place.file.c_str(), MAT_ACC_RDONLY),
                                                          Mat_Close);
  if (!file) place.fail("is not a MATLAB file");
  Json lists = Json::object();
  // Some makers of these files say shankInd for kcoords.
  for (const char* name : {"chanMap", "xcoords", "ycoords", "connected", "shankInd", "kcoords"}) {
    const Json values = mat_variable(*file, name, place);
    if (!values.is_null()) lists[std::string_view(name) == "shankInd" ? "kcoords" : folded(name)] = values;
  }
  // MATLAB users give a contact that is not connected the coordinates NaN.
  const Json connected = lists.value("connected", Json::array());
  for (const char* axis : {"xcoords", "ycoords"}) {
    for (size_t i = 0; lists.contains(axis) && i < std::min(connected.size(), lists[axis].size()); ++i) {
      if (connected[i] == 0) lists[axis][i] = 0;
    }
  }
  return lists;
}

}  // namespace

std::vector<Contact> read_probe_file(const fs::path& path) {
  const Place place = file_place(path);
  check_is_file(path);
  if (extension_of(path) == ".prb") {
    place.fail(
        "a .prb file is Python code, which dspk-cli does not run. If you trust it, convert it, giving its "
        "name as the "
        "last word: python -c \"import sys, probeinterface as p; p.write_probeinterface('probe.json', "
        "p.read_prb(sys.argv[1]))\" FILE.prb");
  }
  if (extension_of(path) == ".mat") return from_kilosort(read_mat(place), place, "xcoords", "ycoords", 1);
  const Json file = read_json(place);
  if (file.contains("probes")) return from_probeinterface(file, place);
  if (file.contains("chanmap")) return from_kilosort(file, place, "xc", "yc", 0);
  place.fail("is not a probe file: it has neither probeinterface's \"probes\" nor Kilosort4's \"chanMap\"");
}

}  // namespace dspk
