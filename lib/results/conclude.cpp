#include "results/conclude.h"

#include "base/stopwatch.h"
#include "base/text.h"
#include "report/findings.h"
#include "report/report.h"
#include "results/phy.h"

namespace dspk {
namespace {

void conclude_spikes(const ResultFolder& folder, Json& run, Warnings& warnings) {
  const int64_t count = folder.tape("spike_times.npy")->rows();
  for (const char* name : {"spike_templates.npy", "spike_positions.npy", "waveforms.npy"}) {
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
  std::sort(levels.begin(), levels.end());
  warnings.add(
      "no spikes: nothing passed the threshold of {} times the noise, which is {:.3g} µV on the median "
      "channel. If "
      "you expected some, check detect.sign, the input's dtype and channels, and that a high-pass filter "
      "comes first",
      run["pending"]["threshold"].get<double>(), levels[levels.size() / 2]);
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
  TapeRows<int64_t> stretches(tape);
  int64_t samples = 0;
  for (int64_t i = 0; i < stretches.size(); ++i) samples += stretches[i][1] - stretches[i][0];
  run["blanked"] = {{"stretches", stretches.size()}, {"samples", samples}};
  const double percent = 100.0 * static_cast<double>(samples) / run["pending"]["samples"].get<double>();
  const std::string text =
      fmt::format("{:.3g}% of the recording is blanked: {:.4g} s, in {} of blanked.npy", percent,
                  static_cast<double>(samples) / run["input"]["sample_rate_hz"].get<double>(),
                  stretches.size() == 1 ? "the one row" : fmt::format("the {} rows", stretches.size()));
  if (percent >= kWorryingBlankedPercent) {
    warnings.add("{}", text);
  } else if (samples > 0) {
    warnings.note("{}", text);
  }
}

void conclude_clamping(const ResultFolder& folder, const Json& rounded, Json& run, Warnings& warnings) {
  const std::string file = rounded["file"];
  TapeRows<int64_t> counts(*folder.tape(clamped_tape(file)));
  int64_t clamped = 0;
  for (int64_t i = 0; i < counts.size(); ++i) clamped += counts[i][0];
  run["clamped"][file] = clamped;
  if (clamped > 0) {
    warnings.add("{}: {} values did not fit int16 at {} µV a count, and were clamped; raise its gain_uv",
                 file, clamped, rounded["gain_uv"].get<double>());
  }
}

}  // namespace

void conclude(ResultFolder& folder, Json& run, Warnings& warnings) {
  SpikeClusters clusters;
  if (folder.tape("spike_times.npy") != nullptr) {
    conclude_spikes(folder, run, warnings);
    clusters = spike_clusters(folder, run);
  }
  if (folder.tape("spike_templates.npy") != nullptr) write_templates(folder, clusters, run);
  if (run["config"]["output"]["phy"] == true) write_phy(folder, run, clusters, warnings);
  if (folder.tape(kLevelsTape) != nullptr) conclude_edges(folder, run);
  if (const Tape* tape = folder.tape("blanked.npy")) conclude_damage(*tape, run, warnings);
  for (const Json& rounded : run["pending"].value("rounded", Json::array()))
    conclude_clamping(folder, rounded, run, warnings);
  run["warnings"] = warnings.texts();
  const Stopwatch watch;
  folder.write(kReport, report_page(folder, run, clusters));
  spdlog::debug("the report took {:.4f} s", watch.seconds());
  run.erase("pending");
}

}  // namespace dspk
