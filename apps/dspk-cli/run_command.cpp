#include <unistd.h>

#include "base/stop.h"
#include "commands.h"
#include "conclusion/conclude.h"
#include "console.h"
#include "failure.h"
#include "io/open.h"
#include "io/search.h"
#include "process.h"
#include "recording_list.h"
#include "stages/order.h"
#include "tables.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

std::string first_path(const Json& input) {
  return input.contains("files") && input["files"].is_array() ? input["files"][0] : input["path"];
}

/// The `input` for each file or folder that was named.
std::vector<Json> named_inputs(Config& config, const RunArguments& arguments) {
  std::vector<std::string> recordings = arguments.recordings;
  if (arguments.list) {
    for (std::string& path : listed_recordings(*arguments.list)) recordings.push_back(std::move(path));
  }
  if (std::count(recordings.begin(), recordings.end(), kStandardStream) > 0 &&
      (recordings.size() > 1 || arguments.list))
    throw Error(Blame::config, "standard input must be the only recording");
  if (recordings.empty()) {
    if (!config["input"].has("path") && !config["input"].has("files")) {
      config.place.fail("no recording: name one after the config, or set input.path");
    }
    return {config.values["input"]};
  }
  std::vector<Json> inputs;
  for (const std::string& recording : recordings) {
    if (std::error_code missing; recording.find('=') < recording.find('/') && !fs::exists(recording, missing))
      throw Error(Blame::config,
                  "{}: there is no such recording. If it is a setting, each needs its own --set", recording);
    Json& input = inputs.emplace_back(config.values["input"]);
    input.erase("files");
    input["path"] = recording == kStandardStream ? recording : fs::absolute(recording).string();
  }
  return inputs;
}

std::string outcome_text(const Json& run, double seconds) {
  if (ending_of(run) == Ending::fit) return fmt::format("learned in {:.2f} s", seconds);
  const double duration = run["seconds"]["recording"];
  return fmt::format("{}{:.6g} s of recording{}",
                     run.contains("spikes") ? json_line(run["spikes"]) + " spikes from " : "", duration,
                     run.contains("resumed")
                         ? fmt::format(", finished in {:.2f} s", seconds)
                         : fmt::format(" in {:.2f} s ({:.1f}x real time)", seconds, duration / seconds));
}

/// A recording that cannot be opened is left for its own turn to report.
void check_outputs_differ(Config& config, const std::vector<Json>& inputs) {
  const std::string pattern = config["output"].find<std::string>("dir").value_or(kDefaultOutput);
  if (pattern.find("{name}") == std::string::npos) {
    throw Error(Blame::config, "{} recordings would share {}; put {{name}} in it, as in -o 'out/{{name}}'",
                inputs.size(), pattern);
  }
  std::map<fs::path, std::string> by_output;
  for (Json input : inputs) {
    throw_if_stopped();
    const std::string named = first_path(input);
    fs::path output;
    try {
      Warnings unspoken(Warnings::kUnspoken);
      output = fs::weakly_canonical(
          folder_named(pattern, open_recording(input, config.place / "input", 1, unspoken)->info()));
    } catch (const std::exception&) {
      continue;
    }
    if (const auto [other, is_new] = by_output.try_emplace(output, named); !is_new)
      throw Error(Blame::config, "{} and {} would share {}; name each recording once", other->second, named,
                  output.string());
  }
}

/// Runs recordings one after another on one device, which is opened when the first needs it.
class Batch {
 public:
  Batch(const RunArguments& arguments, bool prints_lines)
      : arguments_(arguments), prints_lines_(prints_lines) {}

  int exit_code() const { return exit_code_; }

  /// The recordings that `input` names. Finding none counts as a failed recording.
  std::vector<Json> search(const Json& input, const Place& place) {
    std::vector<Json> found;
    StatusLine line(first_path(input));
    if (!succeeds(line, [&] { found = find_recordings(input, place); })) print(line);
    return found;
  }

  void run(const Config& config) {
    StatusLine line(first_path(config.values["input"]));
    succeeds(line, [&] { attempt(config, line); });

    print(line);
  }

 private:
  /// Reports a failure of one recording. Throws one that would hit them all.
  bool succeeds(StatusLine& line, const std::function<void()>& action) {
    try {
      action();
      return true;
    } catch (const std::exception& error) {
      const Failure failure = explain(error);
      if (failure.blame != Blame::recording) throw;
      // A driver that has run out of memory may refuse all further work in that context.
      if (dynamic_cast<const cl::Error*>(&error) != nullptr) device_.reset();
      spdlog::error("{}", failure.message);
      line.keys["error"] = failure.message;
      exit_code_ = static_cast<int>(failure.blame);
      return false;
    }
  }

  void print(StatusLine& line) const {
    if (prints_lines_) line.print();
  }

  void attempt(const Config& config, StatusLine& line) {
    ProgressBar bar;
    RunOptions options = arguments_.options;
    options.on_progress = [&](const Progress& progress) {
      catch_signals();
      bar.show(progress);
    };
    Job job(config, options);
    const std::string output = job.output().value_or("standard output").string();
    const RecordingInfo& recording = job.recording().info();
    line.keys["recording"] = recording.path.string();
    if (recording.stream) line.keys["stream"] = *recording.stream;
    line.keys["output"] = output;
    if (arguments_.dry_run) return print_output(plan_text(job, chosen_device()));

    if (job.output()) ResultFolder::tidy(output);
    if (const std::optional<Json> finished = job.finished_run()) {
      spdlog::info("{} is already complete", output);
      return line.succeed(*finished, true);
    }
    if (!device_) {
      const DeviceInfo info = chosen_device();
      spdlog::info("computing on {}", info.name);
      device_ = std::make_unique<Device>(info, tuning_for(info), arguments_.profile);
    }
    const Json run = job.run(*device_);
    line.succeed(run, false);
    if (run.contains("resumed")) line.keys["resumed_from_s"] = run["resumed"].back()["from_s"];
    spdlog::info("{}: {}", outcome_text(run, line.watch.seconds()), output);
    if (job.output() && ending_of(run) == Ending::run)
      spdlog::info("to check it, open {}", (fs::path(output) / kReport).string());
    if (run.contains("profile")) fmt::print(stderr, "{}", profile_text(run));
  }

  DeviceInfo chosen_device() const {
    const std::vector<DeviceInfo> devices = list_devices();
    return devices[choose_device(devices, arguments_.device)];
  }

  const RunArguments& arguments_;
  bool prints_lines_;
  std::unique_ptr<Device> device_;
  int exit_code_ = 0;
};

}  // namespace

int run_command(const RunArguments& arguments) {
  Config config = checked_config(arguments.config, arguments.overrides);
  if (arguments.output) config.values["output"]["dir"] = *arguments.output;
  limit_cpu_threads(arguments.options.threads);
  const bool streams_out = pipes_traces(config.values["chain"]) && !arguments.options.fit_only;
  if (streams_out && !arguments.dry_run && isatty(STDOUT_FILENO) != 0)
    throw Error(Blame::config,
                "a save step writes to standard output, which is a terminal; pipe it on, or to a file");

  Batch batch(arguments, !arguments.dry_run && !streams_out);
  std::vector<Json> inputs;
  for (const Json& named : named_inputs(config, arguments)) {
    for (Json& input : batch.search(named, config.place / "input")) inputs.push_back(std::move(input));
  }
  if (inputs.size() > 1) {
    if (streams_out)
      throw Error(Blame::config, "{} recordings would share standard output; run each alone", inputs.size());
    check_outputs_differ(config, inputs);
  }
  const Slice shard = arguments.shard.value_or(Slice());
  if (arguments.shard && shard.index >= std::ssize(inputs))
    spdlog::info("this shard has none of the {} recordings", inputs.size());
  for (size_t i = shard.index; i < inputs.size(); i += shard.count) {
    throw_if_stopped();
    config.values["input"] = inputs[i];
    batch.run(config);
  }
  return batch.exit_code();
}

}  // namespace dspk
