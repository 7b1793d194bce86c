#include "report/summary.h"

namespace dspk {
namespace {

constexpr int64_t kMostDrawn = 60'000;

/// Where the input has positions but no groups, its shanks show as gaps across the probe.
void number_shanks(std::map<int, SiteSummary>& sites) {
  constexpr double kLeastGapUm = 100;
  std::multimap<double, SiteSummary*> by_x;
  for (auto& [column, site] : sites) {
    if (site.group != 0) return;
    by_x.emplace(site.x, &site);
  }
  const SiteSummary* last = nullptr;
  for (const auto& [x, site] : by_x) {
    if (last != nullptr) site->group = last->group + (x - last->x > kLeastGapUm ? 1 : 0);
    last = site;
  }
}

void add_sites(const Json& run, Summary& summary) {
  const Json& input = run["input"];
  for (int column = 0; column < std::ssize(input["roles"]); ++column) {
    if (input["roles"][column] != "signal") continue;
    SiteSummary& site = summary.sites[column] = {.column = column, .group = input["groups"][column]};
    site.x = summary.has_geometry ? input["positions_um"][column][0].get<double>() : 0;
    site.depth = summary.has_geometry ? input["positions_um"][column][1].get<double>() : column;
    if (summary.spikes && !run["noise_uv"][column].is_null())
      site.noise_uv = run["noise_uv"][column].get<double>();
  }
  number_shanks(summary.sites);
  for (const auto& [column, site] : summary.sites) {
    summary.groups[site.group].push_back(column);
    summary.live_sites += site.is_live() ? 1 : 0;
  }
  for (const Json& bad : run.value("bad_channels", Json::array()))
    summary.sites.at(bad["channel"]).fault = bad["reason"];
}

void count_spikes(const ResultFolder& folder, Summary& summary) {
  TapeRows<int64_t> times(folder.needed_tape(kSpikeTimes));
  TapeRows<int32_t> columns(folder.needed_tape(kSpikeChannels));
  std::vector<int64_t> by_column(summary.sites.rbegin()->first + 1);
  const double bins_a_sample =
      static_cast<double>(summary.spikes_by_time.size()) / static_cast<double>(summary.samples.size());
  for (int64_t i = 0; i < times.size(); ++i) {
    ++by_column.at(columns[i][0]);
    ++summary.spikes_by_time.at(
        static_cast<size_t>(static_cast<double>(times[i][0] - summary.samples.begin) * bins_a_sample));
  }
  for (auto& [column, site] : summary.sites) site.spikes = by_column[column];
}

void draw_spikes(const ResultFolder& folder, Summary& summary) {
  TapeRows<int64_t> times(folder.needed_tape(kSpikeTimes));
  TapeRows<int32_t> columns(folder.needed_tape(kSpikeChannels));
  TapeRows<float> scores(folder.needed_tape(kSpikeScores));
  TapeRows<float> amplitudes(folder.needed_tape(kSpikeAmplitudes));
  std::optional<TapeRows<float>> positions;
  if (const Tape* tape = folder.tape(kSpikePositions)) positions.emplace(*tape);
  const int64_t count = std::min(times.size(), kMostDrawn);
  for (int64_t drawn = 0; drawn < count; ++drawn) {
    const int64_t i = drawn * times.size() / count;
    const int column = columns[i][0];
    // Without positions, a channel's spikes are spread a little, or they would hide each other.
    const double spread =
        (static_cast<double>(drawn * 37 % 64) / 64 - 0.5) * (summary.has_geometry ? 12 : 0.7);
    summary.some_spikes.push_back({times[i][0], column, scores[i][0], std::abs(amplitudes[i][0]),
                                   positions ? (*positions)[i][1] : summary.sites.at(column).depth + spread});
  }
}

void add_damage(const Tape& tape, Summary& summary) {
  TapeRows<int64_t> stretches(tape);
  const int64_t bins = std::ssize(summary.blanked_share);
  const int64_t all = summary.samples.size();
  for (int64_t i = 0; i < stretches.size(); ++i) {
    const Range stretch = Range{stretches[i][0], stretches[i][1]}.shifted(-summary.samples.begin);
    summary.blanked_samples += stretch.size();
    for (int64_t bin = stretch.begin * bins / all; bin <= (stretch.end - 1) * bins / all; ++bin) {
      const Range own{ceil_div(bin * all, bins), ceil_div((bin + 1) * all, bins)};
      summary.blanked_share.at(bin) +=
          static_cast<double>(stretch.within(own).size()) / static_cast<double>(own.size());
    }
  }
}

}  // namespace

Axis Summary::depth_axis() const {
  const auto [low, high] = std::minmax_element(sites.begin(), sites.end(), [](const auto& a, const auto& b) {
    return a.second.depth < b.second.depth;
  });
  const double margin = std::max(0.02 * (high->second.depth - low->second.depth), has_geometry ? 25 : 0.6);
  return {low->second.depth - margin, high->second.depth + margin,
          has_geometry ? "depth, as the probe's y (µm)" : "channel", !has_geometry};
}

Summary summarise(const ResultFolder& folder, const Json& run) {
  constexpr int64_t kSpikesInBin = 100;  // So that chance moves a bin by a tenth.
  const Json& pending = run["pending"];
  Summary summary{
      .samples = Range{0, pending["samples"]}.shifted(pending["first_sample"]),
      .rate_hz = run["input"]["sample_rate_hz"],
      .has_geometry = !run["input"]["positions_um"].is_null(),
      .spikes = run.contains("spikes") ? std::optional<int64_t>(run["spikes"].get<int64_t>()) : std::nullopt,
      .threshold = pending.value("threshold", 0.0)};
  add_sites(run, summary);
  const int64_t bins = std::min(std::clamp<int64_t>(summary.spikes.value_or(0) / kSpikesInBin, 20, 300),
                                summary.samples.size());
  summary.spikes_by_time.resize(bins);
  summary.blanked_share.resize(bins);
  if (const Tape* tape = folder.tape(kBlanked)) add_damage(*tape, summary);
  if (!summary.spikes) return summary;
  count_spikes(folder, summary);
  draw_spikes(folder, summary);
  return summary;
}

}  // namespace dspk
