#include "commands.h"
#include "console.h"
#include "failure.h"
#include "io/search.h"
#include "tables.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

Json failed_line(const Json& input) {
  const Json& path = input.contains("files") && input["files"].is_array() ? input["files"][0] : input["path"];
  return {
      {"recording", path}, {"status", "failed"}, {"output", nullptr}, {"spikes", nullptr}, {"seconds", 0}};
}

/// The `input` for each file or folder that was named.
std::vector<Json> named_inputs(Config& config, const RunArguments& arguments) {
  if (arguments.recordings.empty()) {
    if (!config["input"].has("path") && !config["input"].has("files")) {
      config.place.fail("no recording: name one after the config, or set input.path");
    }
    return {config.values["input"]};
  }
  std::vector<Json> inputs;
  for (const std::string& recording : arguments.recordings) {
    Json& input = inputs.emplace_back(config.values["input"]);
    input.erase("files");
    input["path"] = recording == kStandardStream ? recording : fs::absolute(recording).string();
  }
  return inputs;
}

/// Runs recordings one after another on one device, which is opened when the first needs it.
class Batch {
 public:
  explicit Batch(const RunArguments& arguments) : arguments_(arguments) {}

  int exit_code() const { return exit_code_; }

  /// The recordings that `input` names. Finding none counts as a failed recording.
  std::vector<Json> search(const Json& input, const Place& place) {
    std::vector<Json> found;
    Json line = failed_line(input);
    if (!succeeds(line, [&] { found = find_recordings(input, place); })) print(line);
    return found;
  }

  void run(const Config& config) {
    const Stopwatch watch;
    Json line = failed_line(config.values["input"]);
    succeeds(line, [&] { attempt(config, line); });
    line["seconds"] = std::round(1000 * watch.seconds()) / 1000;
    print(line);
  }

 private:
  /// Reports a failure of one recording. Throws one that would hit them all.
  bool succeeds(Json& line, const std::function<void()>& action) {
    try {
      action();
      return true;
    } catch (const std::exception& error) {
      const Failure failure = explain(error);
      if (failure.blame != Blame::recording) throw;
      spdlog::error("{}", failure.message);
      line["error"] = failure.message;
      exit_code_ = static_cast<int>(failure.blame);
      return false;
    }
  }

  void print(const Json& line) const {
    if (!arguments_.dry_run) print_output(json_line(line) + "\n");
  }

  void attempt(const Config& config, Json& line) {
    const Stopwatch watch;
    ProgressBar bar;
    Job job(config, {.chunk_s = arguments_.chunk_s,
                     .max_memory = arguments_.max_memory,
                     .threads = arguments_.threads.value_or(allowed_cores()),
                     .force = arguments_.force,
                     .on_progress = [&](const Progress& progress) { bar.show(progress); }});
    const RecordingInfo& recording = job.recording().info();
    line["recording"] = recording.path.string();
    if (recording.stream) line["stream"] = *recording.stream;
    line["output"] = job.output().string();
    if (arguments_.dry_run) return print_output(plan_text(job, chosen_device()));

    if (const std::optional<Json> finished = job.finished_run()) {
      spdlog::info("{} is already complete", job.output().string());
      line.update({{"status", "skipped"}, {"spikes", finished->value("spikes", Json())}});
      return;
    }
    if (!device_) {
      const DeviceInfo info = chosen_device();
      spdlog::info("computing on {}", info.name);
      device_ = std::make_unique<Device>(info, tuning_for(info), arguments_.profile);
    }
    const Json run = job.run(*device_);
    line.update({{"status", "complete"}, {"spikes", run.value("spikes", Json())}});
    const double duration = run["seconds"]["recording"];
    spdlog::info("{}{:.6g} s of recording in {:.2f} s ({:.1f}x real time): {}",
                 run.contains("spikes") ? json_line(run["spikes"]) + " spikes from " : "", duration,
                 watch.seconds(), duration / watch.seconds(), job.output().string());
    if (run.contains("profile")) fmt::print(stderr, "{}", profile_text(run));
  }

  DeviceInfo chosen_device() const {
    const std::vector<DeviceInfo> devices = list_devices();
    return devices[choose_device(devices, arguments_.device)];
  }

  const RunArguments& arguments_;
  std::unique_ptr<Device> device_;
  int exit_code_ = 0;
};

}  // namespace

int run_command(const RunArguments& arguments) {
  Config config = checked_config(arguments.config, arguments.overrides);
  if (arguments.output) config.values["output"]["dir"] = *arguments.output;
  limit_cpu_threads(arguments.threads.value_or(allowed_cores()));

  Batch batch(arguments);
  std::vector<Json> inputs;
  for (const Json& named : named_inputs(config, arguments)) {
    for (Json& input : batch.search(named, config.place / "input")) inputs.push_back(std::move(input));
  }
  const std::string pattern = config["output"].find<std::string>("dir").value_or("{name}");
  if (inputs.size() > 1 && pattern.find("{name}") == std::string::npos) {
    throw Error(Blame::config, "{} recordings would share {}; put {{name}} in it, as in -o 'out/{{name}}'",
                inputs.size(), pattern);
  }
  for (const Json& input : inputs) {
    config.values["input"] = input;
    batch.run(config);
  }
  return batch.exit_code();
}

}  // namespace dspk
