#include "io/formats/spikeglx_imec.h"

#include <set>

#include "base/text.h"
#include "io/formats/neuropixels.h"

namespace dspk {
namespace {

constexpr int kPhase3a = -1;  // Its metadata names no type.

struct ProbeType {
  enum { by_channel, in_header, fixed } gain;
  Multiplexing multiplexing;
  double largest_count;
  double fixed_gain;
};

ProbeType probe_type(const Meta& meta, int64_t number) {
  const auto is_among = [&](const std::set<int64_t>& numbers) { return numbers.contains(number); };
  if (is_among({kPhase3a, 0, 1020, 1030, 1100, 1120, 1121, 1122, 1123, 1300}))
    return {ProbeType::by_channel, Multiplexing::np1, 512};
  if (number == 1200) return {ProbeType::by_channel, Multiplexing::np1200, 512};
  if (number == 1110) return {ProbeType::in_header, Multiplexing::np1, 512};
  if (is_among({21, 24})) return {ProbeType::fixed, Multiplexing::np2, 8192, 80};
  if (is_among({2003, 2013, 2020, 3010, 3020})) return {ProbeType::fixed, Multiplexing::np2, 2048, 100};
  meta.fail(
      "imDatPrb_type",
      "{} is an unknown probe type, so its gain is unknown; name the .bin and describe it yourself, with "
      "--set input.format=raw",
      number);
}

/// A column that holds an electrode.
struct Electrode {
  int channel;  ///< In the hardware.
  bool is_lf;
};

class Imec {
 public:
  Imec(const Meta& meta, RecordingInfo& info)
      : meta_(meta),
        info_(info),
        type_number_(meta.has("imProbeOpt") && !meta.has("imDatPrb_type")
                         ? kPhase3a
                         : meta.whole("imDatPrb_type", 1'000'000)),
        type_(probe_type(meta, type_number_)) {
    const std::vector<int> acquired = meta.counts("acqApLfSy", 3);
    const std::vector<int> saved = meta.counts("snsApLfSy", 3);
    const std::vector<int> indices =
        meta.subset("snsSaveChanSubset", acquired[0] + acquired[1] + acquired[2]);
    if (indices.size() != info.columns.size() || std::ssize(indices) != saved[0] + saved[1] + saved[2]) {
      meta.fail("nSavedChans", "is {}, but snsSaveChanSubset lists {} and snsApLfSy adds up to {}",
                info.columns.size(), indices.size(), saved[0] + saved[1] + saved[2]);
    }
    info.lacks_lfp = acquired[1] > 0 && saved[1] == 0;
    channels_ = std::max(acquired[0], acquired[1]);
    for (int column = 0; column < saved[0] + saved[1]; ++column) {
      const int index = indices[column];
      if (index >= acquired[0] + acquired[1])
        meta.fail("snsSaveChanSubset", "disagrees with snsApLfSy at column {}", column);
      electrodes_.push_back({index < acquired[0] ? index : index - acquired[0], column >= saved[0]});
    }
    for (size_t column = electrodes_.size(); column < indices.size(); ++column)
      info.columns[column].role = Role::sync;
  }

  bool is_lf() const { return !electrodes_.empty() && electrodes_.front().is_lf; }

  void add_gains() {
    const double largest_count = meta_.has("imMaxInt") ? meta_.number("imMaxInt") : type_.largest_count;
    const double count_uv = 1e6 * meta_.number("imAiRangeMax") / largest_count;
    const Meta::Table imro = type_.gain == ProbeType::fixed ? Meta::Table() : meta_.table("~imroTbl", 3);
    for (size_t i = 0; i < electrodes_.size(); ++i) {
      const size_t field = electrodes_[i].is_lf ? 4 : 3;
      double gain = meta_.has("imChan0apGain") ? meta_.number("imChan0apGain") : type_.fixed_gain;
      if (type_.gain == ProbeType::by_channel) gain = imro_row(imro, electrodes_[i].channel, 5)[field];
      if (type_.gain == ProbeType::in_header) gain = header_number(imro, "~imroTbl", field);
      info_.columns[i].gain_uv = count_uv / gain;
      info_.columns[i].range_uv = std::abs(largest_count * count_uv / gain);
    }
  }

  void add_shifts() {
    const Meta::Table mux = meta_.has("~muxTbl") ? meta_.table("~muxTbl", 1) : Meta::Table();
    std::map<double, int> group_of;
    for (int group = 0; group < std::ssize(mux.rows); ++group) {
      for (const double channel : mux.rows[group]) group_of[channel] = group;
    }
    for (size_t i = 0; i < electrodes_.size(); ++i) {
      const auto [channel, is_lf] = electrodes_[i];
      if (!mux.rows.empty() && !group_of.contains(channel))
        meta_.fail("~muxTbl", "does not list channel {}", channel);
      info_.columns[i].sample_shift =
          mux.rows.empty()
              ? sample_shift(type_.multiplexing, channel, is_lf)
              : sample_shift(type_.multiplexing, group_of[channel], static_cast<int>(mux.rows.size()), is_lf);
    }
  }

  void add_geometry(Warnings& warnings) {
    if (meta_.has("~snsGeomMap")) {
      const Meta::Table map = site_map("~snsGeomMap");
      const double pitch_um = header_number(map, "~snsGeomMap", 2);
      for (size_t i = 0; i < electrodes_.size(); ++i) {
        const std::vector<double>& row = map.rows[i];
        place(i, small("~snsGeomMap", row[0]), {row[0] * pitch_um + row[1], row[2]}, row[3] != 0);
      }
      return;
    }
    const std::string part = type_number_ == kPhase3a   ? "NP1000"
                             : meta_.has("imDatPrb_pn") ? meta_.text("imDatPrb_pn")
                                                        : "";
    const std::optional<ProbeModel> model = probe_model(part);
    if (!model) {
      info_.geometry_fault =
          fmt::format("{}: imDatPrb_pn: '{:.40}' is an unknown probe", meta_.place().file, part);
    } else if (meta_.has("~snsShankMap")) {
      const Meta::Table map = site_map("~snsShankMap");
      for (size_t i = 0; i < electrodes_.size(); ++i) {
        const auto field = [&](size_t k) { return small("~snsShankMap", map.rows[i][k]); };
        place(i, field(0), model->position_um(field(0), field(1), field(2)), field(3) != 0);
      }
    } else if (type_.gain == ProbeType::in_header) {
      warnings.add("{} has no map of its sites, so the recording has no geometry", meta_.place().file);
    } else {
      add_selected_sites(*model);
    }
  }

 private:
  /// Old LF files have no map, but their readout table says which electrode each channel selects.
  void add_selected_sites(const ProbeModel& model) {
    const std::set<int> references = type_number_ == kPhase3a
                                         ? std::set{36, 75, 112, 151, 188, 227, 264, 303, 340, 379}
                                         : std::set{model.reference_channel};
    const Meta::Table imro = meta_.table("~imroTbl", 4);
    for (size_t i = 0; i < electrodes_.size(); ++i) {
      const int channel = electrodes_[i].channel;
      const std::vector<double>& row = imro_row(imro, channel, 4);
      const bool names_electrode = type_.gain == ProbeType::fixed;
      const int shank = names_electrode && row.size() == 5 ? small("~imroTbl", row[1]) : 0;
      const int electrode =
          names_electrode ? small("~imroTbl", row.back()) : small("~imroTbl", row[1]) * channels_ + channel;
      place(i, shank, model.position_um(shank, electrode % model.columns, electrode / model.columns),
            !references.contains(channel));
    }
  }

  void place(size_t column, int shank, std::array<double, 2> position_um, bool is_used) {
    info_.columns[column].site = {position_um, shank};
    if (!is_used) info_.columns[column].role = Role::unused;
  }

  Meta::Table site_map(std::string_view key) const {
    Meta::Table map = meta_.table(key, 4);
    if (map.rows.size() != electrodes_.size())
      meta_.fail(key, "lists {} sites, but {} are saved", map.rows.size(), electrodes_.size());
    return map;
  }

  const std::vector<double>& imro_row(const Meta::Table& imro, size_t channel, size_t fields) const {
    if (channel >= imro.rows.size() || imro.rows[channel].size() < fields ||
        imro.rows[channel][0] != static_cast<double>(channel)) {
      meta_.fail("~imroTbl", "has no whole entry for channel {}", channel);
    }
    return imro.rows[channel];
  }

  double header_number(const Meta::Table& table, std::string_view key, size_t field) const {
    if (field >= table.header.size()) meta_.fail(key, "its first entry is too short");
    return meta_.to_number(key, table.header[field]);
  }

  int small(std::string_view key, double number) const {
    return static_cast<int>(meta_.to_whole(key, number, 100'000));
  }

  const Meta& meta_;
  RecordingInfo& info_;
  int64_t type_number_;
  ProbeType type_;
  int channels_ = 0;                   ///< That the probe reads at a time.
  std::vector<Electrode> electrodes_;  ///< The first columns; sync words follow.
};

/// CatGT undoes the delays unless it is told not to. Its -supercat only joins what an earlier pass wrote.
bool is_already_shifted(const Meta& meta) {
  constexpr int kMostPasses = 100;
  for (int pass = -1; pass < kMostPasses; ++pass) {
    const std::string key = "catGTCmdline" + (pass < 0 ? "" : std::to_string(pass));
    if (!meta.has(key)) continue;
    const std::string& command = meta.text(key);
    if (command.find("-no_tshift") == std::string::npos && command.find("-supercat") == std::string::npos)
      return true;
  }
  return false;
}

}  // namespace

std::string describe_imec(const Meta& meta, RecordingInfo& info, Warnings& warnings) {
  Imec imec(meta, info);
  imec.add_gains();
  if (!is_already_shifted(meta)) imec.add_shifts();
  imec.add_geometry(warnings);
  return imec.is_lf() ? "lf" : "ap";
}

}  // namespace dspk
