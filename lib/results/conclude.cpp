#include "results/conclude.h"

#include "base/text.h"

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

void conclude_templates(ResultFolder& folder, const Json& run) {
  const Tape& tape = *folder.tape(kExamplesTape);
  const auto size = static_cast<size_t>(tape.form().array.value().row_values());
  std::vector<std::vector<double>> sums(run["templates"].get<size_t>(), std::vector<double>(size));
  std::vector<int64_t> counts(sums.size());
  TapeRows<float> examples(tape);
  TapeRows<int32_t> units(*folder.tape(kExampleUnitsTape));
  for (int64_t i = 0; i < units.size(); ++i) {
    const int unit = units[i][0];
    if (counts.at(unit) >= kFirstAveraged && units[i][1] == 0) continue;
    ++counts[unit];
    std::transform(sums[unit].begin(), sums[unit].end(), examples[i].begin(), sums[unit].begin(),
                   std::plus());
  }
  Tape& means = folder.add_tape("templates.npy", tape.form());
  for (size_t unit = 0; unit < sums.size(); ++unit) {
    for (const double sum : sums[unit])
      means.append_one(static_cast<float>(sum / static_cast<double>(std::max<int64_t>(counts[unit], 1))));
  }
  means.flush();
}

void conclude_damage(const Tape& tape, Json& run, Warnings& warnings) {
  constexpr double kWorryingPercent = 1;
  TapeRows<int64_t> stretches(tape);
  int64_t samples = 0;
  for (int64_t i = 0; i < stretches.size(); ++i) samples += stretches[i][1] - stretches[i][0];
  run["blanked"] = {{"stretches", stretches.size()}, {"samples", samples}};
  const double percent = 100.0 * static_cast<double>(samples) / run["pending"]["samples"].get<double>();
  const std::string text =
      fmt::format("{:.3g}% of the recording is blanked: {:.4g} s, in {} of blanked.npy", percent,
                  static_cast<double>(samples) / run["input"]["sample_rate_hz"].get<double>(),
                  stretches.size() == 1 ? "the one row" : fmt::format("the {} rows", stretches.size()));
  if (percent >= kWorryingPercent) {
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
  if (folder.tape("spike_times.npy") != nullptr) conclude_spikes(folder, run, warnings);
  if (folder.tape(kExamplesTape) != nullptr) conclude_templates(folder, run);
  if (folder.tape(kLevelsTape) != nullptr) conclude_edges(folder, run);
  if (const Tape* tape = folder.tape("blanked.npy")) conclude_damage(*tape, run, warnings);
  for (const Json& rounded : run["pending"].value("rounded", Json::array()))
    conclude_clamping(folder, rounded, run, warnings);
  run.erase("pending");
}

}  // namespace dspk
