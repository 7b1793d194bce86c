#include "conclusion/phy.h"

#include <fstream>

namespace dspk {
namespace {

namespace fs = std::filesystem;

// Phy drops every axis of length 1 from the arrays that it loads.
constexpr int kLeastLength = 2;

/// Phy shows the raw traces only of a flat, time-major file, or of a .cbin.
std::string params_text(const Json& run) {
  const Json& input = run["input"];
  const std::string dtype = input["dtype"];
  const std::string extension = fs::path(input["path"].get<std::string>()).extension();
  const int64_t header_bytes = run["config"]["input"].value("header_bytes", 0);
  const bool is_flat = (extension == ".bin" || extension == ".dat" || extension == ".raw") &&
                       input["layout"] == "time_major" &&
                       input["bytes"] == header_bytes + input["samples"].get<int64_t>() *
                                                            input["channels"].get<int>() *
                                                            dtype_named(dtype).bytes;
  const bool is_shown = (is_flat || extension == ".cbin") && !input.contains("files");
  // A JSON string is also a Python one.
  return fmt::format(
      "dat_path = {}\nn_channels_dat = {}\ndtype = {}\noffset = {}\nsample_rate = {}\nhp_filtered = False\n",
      json_line(is_shown ? input["path"] : Json::array()), json_line(input["channels"]), json_line(dtype),
      header_bytes, json_line(input["sample_rate_hz"]));
}

/// Returns Phy's channel for each column, or -1.
std::vector<int> write_channels(ResultFolder& folder, const Json& run) {
  constexpr float kGroupPitchUm = 200;
  constexpr float kSitePitchUm = 20;
  const Json& input = run["input"];
  std::vector<int> channel_of(input["channels"].get<size_t>(), -1);
  std::vector<int32_t> columns;
  std::vector<int32_t> shanks;
  std::vector<float> positions;
  for (int column = 0; column < std::ssize(channel_of); ++column) {
    if (run["noise_uv"][column].is_null()) continue;
    const int group = input["groups"][column];
    const auto place = static_cast<float>(std::count(shanks.begin(), shanks.end(), group));
    const std::array<float, 2> position =
        input["positions_um"].is_null()
            ? std::array{kGroupPitchUm * static_cast<float>(group), kSitePitchUm * place}
            : input["positions_um"][column].get<std::array<float, 2>>();
    positions.insert(positions.end(), position.begin(), position.end());
    channel_of[column] = static_cast<int>(columns.size());
    columns.push_back(column);
    shanks.push_back(group);
  }
  std::vector<float> identity(columns.size() * columns.size());
  for (size_t i = 0; i < columns.size(); ++i) identity[i * columns.size() + i] = 1;
  folder.write("phy/channel_map.npy", npy_bytes({kInt32}, columns));
  folder.write("phy/channel_shanks.npy", npy_bytes({kInt32}, shanks));
  folder.write("phy/channel_positions.npy", npy_bytes({kFloat32, {2}}, positions));
  folder.write("phy/whitening_mat_inv.npy", npy_bytes({kFloat32, {std::ssize(columns)}}, identity));
  return channel_of;
}

/// The cosines between the clusters' means.
std::vector<float> similarities(const SpikeClusters& clusters, const std::vector<SpikeCluster>& listed) {
  const size_t count = listed.size();
  std::map<int, std::vector<std::pair<size_t, size_t>>> by_column;
  for (size_t i = 0; i < count; ++i) {
    for (size_t k = 0; k < listed[i].columns.size(); ++k) by_column[listed[i].columns[k]].emplace_back(i, k);
  }
  std::vector<float> products(count * count);
  for (const auto& [column, sharing] : by_column) {
    for (const auto& [a, slot_a] : sharing) {
      for (const auto& [b, slot_b] : sharing) {
        for (size_t row = 0; row < listed[a].mean.size(); row += clusters.reach)
          products[a * count + b] += listed[a].mean[row + slot_a] * listed[b].mean[row + slot_b];
      }
    }
  }
  std::vector<float> norms(count);
  for (size_t i = 0; i < count; ++i) norms[i] = std::sqrt(products[i * count + i]);
  for (size_t a = 0; a < count; ++a) {
    for (size_t b = 0; b < count; ++b)
      products[a * count + b] /= products[a * count + b] == 0 ? 1 : norms[a] * norms[b];
  }
  return products;
}

void write_templates(ResultFolder& folder, const SpikeClusters& clusters,
                     const std::vector<SpikeCluster>& listed, const std::vector<int>& channel_of) {
  // Phy expects the trough in the middle, so the first sample is repeated.
  const int64_t samples = 2 * int64_t{clusters.samples - clusters.trough};
  const int64_t reach = std::max(clusters.reach, kLeastLength);
  const int64_t lead = samples / 2 - clusters.trough;
  std::vector<float> means(listed.size() * samples * reach);
  std::vector<int32_t> channels(listed.size() * reach, -1);
  for (int64_t i = 0; i < std::ssize(listed); ++i) {
    for (int64_t k = 0; k < std::ssize(listed[i].columns); ++k) {
      channels[i * reach + k] = channel_of[listed[i].columns[k]];
      for (int64_t t = 0; t < samples; ++t)
        means[(i * samples + t) * reach + k] =
            listed[i].mean[std::max<int64_t>(0, t - lead) * clusters.reach + k];
    }
  }
  folder.write("phy/templates.npy", npy_bytes({kFloat32, {samples, reach}}, means));
  folder.write("phy/template_ind.npy", npy_bytes({kInt32, {reach}}, channels));
  folder.write("phy/similar_templates.npy",
               npy_bytes({kFloat32, {std::ssize(listed)}}, similarities(clusters, listed)));
}

bool have_same_bytes(const fs::path& a, const fs::path& b) {
  std::ifstream first(a, std::ios::binary);
  std::ifstream second(b, std::ios::binary);
  using Bytes = std::istreambuf_iterator<char>;
  return std::equal(Bytes(first), Bytes(), Bytes(second), Bytes());
}

}  // namespace

void claim_phy(ResultFolder& folder) {
  // What Kilosort or anything else makes for Phy has these.
  for (const char* name : {"phy/params.py", "phy/spike_times.npy"}) folder.claim(name);
}

void write_phy(ResultFolder& folder, const Json& run, const SpikeClusters& clusters, Warnings& warnings) {
  const int64_t spikes = run["spikes"];
  if (spikes < kLeastLength)
    return warnings.add("there is no phy/, since Phy cannot open fewer than {} spikes", kLeastLength);
  // Templates keep their numbers; of the columns' clusters, only those with spikes get one.
  std::vector<SpikeCluster> listed;
  std::vector<int32_t> numbers;
  for (const SpikeCluster& cluster : clusters.all) {
    numbers.push_back(static_cast<int32_t>(listed.size()));
    if (cluster.spikes > 0 || std::ssize(listed) < clusters.templates) listed.push_back(cluster);
  }
  listed.resize(std::max<size_t>(listed.size(), kLeastLength));
  write_templates(folder, clusters, listed, write_channels(folder, run));
  folder.write("phy/params.py", params_text(run));

  Tape& times = folder.add_tape("phy/spike_times.npy", array_of(kInt64));
  Tape& units = folder.add_tape("phy/spike_templates.npy", array_of(kInt32));
  Tape& editable = folder.add_tape("phy/spike_clusters.npy", array_of(kInt32));
  Tape& amplitudes = folder.add_tape("phy/amplitudes.npy", array_of(kFloat32));
  TapeRows<int64_t> own_times(folder.needed_tape(kSpikeTimes));
  TapeRows<float> own_amplitudes(folder.needed_tape(kSpikeAmplitudes));
  ClusterOfSpike cluster(folder, clusters.templates);
  for (int64_t i = 0; i < spikes; ++i) {
    times.append_one(own_times[i][0]);
    units.append_one(numbers[cluster[i]]);
    editable.append_one(numbers[cluster[i]]);
    amplitudes.append_one(std::abs(own_amplitudes[i][0]));
  }
}

void check_not_curated(const fs::path& folder) {
  const fs::path phy = folder / "phy";
  if (!fs::exists(phy / "spike_clusters.npy")) return;
  const bool has_notes = std::any_of(fs::directory_iterator(phy), {}, [](const fs::path& file) {
    return file.extension() == ".tsv" || file.filename() == ".phy";
  });
  if (has_notes || !have_same_bytes(phy / "spike_clusters.npy", phy / kSpikeTemplates))
    file_place(phy).fail(
        "holds work done in Phy, which a new result would undo; move it, or choose another output folder");
}

}  // namespace dspk
