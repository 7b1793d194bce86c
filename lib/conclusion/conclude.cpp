#include "conclusion/conclude.h"

#include "base/quantile.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "conclusion/phy.h"
#include "report/report.h"

namespace dspk {
namespace {

void conclude_spikes(const ResultFolder& folder, Json& run, Warnings& warnings) {
  const int64_t count = folder.tape(kSpikeTimes)->rows();
  for (const char* name : {kSpikeTemplates, kSpikePositions, kWaveforms}) {
    if (const Tape* tape = folder.tape(name); tape != nullptr && tape->rows() != count) {
      file_place(folder.path() / name)
          .fail(
              "has {} rows for {} spikes, since two devices disagree on a spike where their stretches meet; "
              "run again on one kind of device, in another folder",
              tape->rows(), count);
    }
  }
  run["spikes"] = count;
  std::vector<int> silent;
  std::vector<double> levels;
  for (int column = 0; column < std::ssize(run["noise_uv"]); ++column) {
    const Json& noise = run["noise_uv"][column];
    if (!noise.is_null()) noise == 0 ? silent.push_back(column) : levels.push_back(noise);
  }
  if (!silent.empty()) warnings.add("these channels are flat, and so give no spikes: {}", runs_text(silent));
  if (count > 0) return;
  if (levels.empty()) return warnings.add("no spikes: every channel is flat, or zero for most of the time");

  warnings.add(
      "no spikes: nothing passed the threshold of {} times the noise, which is {:.3g} µV on the median "
      "channel. If "
      "you expected some, check detect.sign, the input's dtype and channels, and that a high-pass filter "
      "comes first",
      run["pending"]["threshold"].get<double>(), quantile(levels, 0.5));
}

/// Where spikes point the other way, the lobes beside them are found instead, in plausible numbers.
void doubt_sign(const SpikeClusters& clusters, const Json& run, Warnings& warnings) {
  constexpr int64_t kTellingSpikes = 50;
  const int sign = run["pending"]["sign"];
  int64_t contrary = 0;
  for (const SpikeCluster& cluster : clusters.all) {
    const auto [low, high] = std::minmax_element(cluster.mean.begin(), cluster.mean.end());
    contrary += static_cast<float>(sign) * (*low + *high) < 0 ? cluster.spikes : 0;
  }
  if (contrary < kTellingSpikes || 2 * contrary < run["spikes"].get<int64_t>()) return;
  warnings.add(
      "most spikes go further {} than {}, so the signal may be inverted, and these times those of side "
      "lobes; try detect.sign={}",
      sign < 0 ? "up" : "down", sign < 0 ? "down" : "up", sign < 0 ? "pos" : "neg");
}

void write_templates(ResultFolder& folder, const SpikeClusters& clusters, Json& run) {
  std::vector<float> means;
  std::vector<int32_t> columns;
  for (const SpikeCluster& cluster : std::span(clusters.all).first(clusters.templates)) {
    means.insert(means.end(), cluster.mean.begin(), cluster.mean.end());
    columns.insert(columns.end(), cluster.columns.begin(), cluster.columns.end());
    columns.insert(columns.end(), clusters.reach - cluster.columns.size(), -1);
  }
  folder.write("templates.npy", npy_bytes({kFloat32, {clusters.samples, clusters.reach}}, means));
  folder.write("template_channels.npy", npy_bytes({kInt32, {clusters.reach}}, columns));
  run["templates"] = clusters.templates;
}

void conclude_damage(const Tape& tape, Json& run, Warnings& warnings) {
  constexpr double kWorryingPercent = 1;
  TapeRows<int64_t> stretches(tape);
  int64_t samples = 0;
  for (int64_t i = 0; i < stretches.size(); ++i) samples += stretches[i][1] - stretches[i][0];
  run["blanked"] = {{"stretches", stretches.size()}, {"samples", samples}};
  const double percent = 100.0 * static_cast<double>(samples) / run["pending"]["samples"].get<double>();
  const std::string text =
      fmt::format("{:.3g}% of the recording is blanked: {:.4g} s in {}, as blanked.npy lists", percent,
                  static_cast<double>(samples) / run["input"]["sample_rate_hz"].get<double>(),
                  stretches.size() == 1 ? "one stretch" : fmt::format("{} stretches", stretches.size()));
  if (percent >= kWorryingPercent) {
    warnings.add("{}", text);
  } else if (samples > 0) {
    warnings.note("{}", text);
    run["pending"]["notes"].push_back(text);
  }
}

void conclude_clamping(const ResultFolder& folder, const Json& rounded, Json& run, Warnings& warnings) {
  const std::string file = rounded["file"];
  TapeRows<int64_t> counts(folder.needed_tape(clamped_tape(file)));
  int64_t clamped = 0;
  for (int64_t i = 0; i < counts.size(); ++i) clamped += counts[i][0];
  run["clamped"][file] = clamped;
  if (clamped > 0) {
    warnings.add("{}: {} values did not fit int16 at {} µV a count, and were clamped; raise its gain_uv",
                 file, clamped, rounded["gain_uv"].get<double>());
  }
}

}  // namespace

void conclude(ResultFolder& folder, Json& run, Warnings& warnings, bool makes_report) {
  SpikeClusters clusters;
  if (folder.tape(kSpikeTimes) != nullptr) {
    conclude_spikes(folder, run, warnings);
    clusters = spike_clusters(folder, run);
    doubt_sign(clusters, run, warnings);
  }
  if (folder.tape(kSpikeTemplates) != nullptr) write_templates(folder, clusters, run);
  if (run["config"]["output"]["phy"] == true) write_phy(folder, run, clusters, warnings);
  if (folder.tape(kLevelsTape) != nullptr) conclude_edges(folder, run);
  if (const Tape* tape = folder.tape(kBlanked)) conclude_damage(*tape, run, warnings);
  for (const Json& rounded : run["pending"].value("rounded", Json::array()))
    conclude_clamping(folder, rounded, run, warnings);
  run["warnings"] = warnings.texts();
  try {
    const Stopwatch watch;
    if (makes_report) folder.write(kReport, report_page(folder, run, clusters));
    spdlog::debug("the report took {:.4f} s", watch.seconds());
  } catch (const std::logic_error& error) {
    // A picture is not worth a result.
    warnings.add("there is no report, by a fault of dspk-cli's: {}", error.what());
    run["warnings"] = warnings.texts();
  }
  run.erase("pending");
}

void claim_conclusion(ResultFolder& folder, const Json& run) {
  folder.claim(kReport);
  if (run["config"]["output"]["phy"] == true) claim_phy(folder);
}

}  // namespace dspk
