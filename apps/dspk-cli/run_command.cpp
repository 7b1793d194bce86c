#include "commands.h"
#include "console.h"
#include "failure.h"
#include "tables.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

/// A config for each recording.
std::vector<Config> configs_for(const RunArguments& arguments) {
  Config config = checked_config(arguments.config, arguments.overrides);
  if (arguments.output) config.values["output"]["dir"] = *arguments.output;
  if (arguments.recordings.empty()) {
    if (!config["input"].has("path"))
      config.place.fail("no recording: name one after the config, or set input.path");
    return {config};
  }
  const std::string pattern = config["output"].find<std::string>("dir").value_or("{name}");
  if (arguments.recordings.size() > 1 && pattern.find("{name}") == std::string::npos) {
    throw Error(Blame::config,
                "several recordings would share {}; put {{name}} in it, as in -o 'out/{{name}}'", pattern);
  }
  std::vector<Config> configs(arguments.recordings.size(), config);
  for (size_t i = 0; i < configs.size(); ++i)
    configs[i].values["input"]["path"] = fs::absolute(arguments.recordings[i]).string();
  return configs;
}

/// Runs recordings one after another on one device, which is opened when the first needs it.
class Batch {
 public:
  explicit Batch(const RunArguments& arguments) : arguments_(arguments) {}

  /// Returns the exit code. Throws if the failure would hit every recording.
  int run(const Config& config) {
    const Stopwatch watch;
    Json line = {{"recording", config.values["input"]["path"]},
                 {"status", "failed"},
                 {"output", nullptr},
                 {"spikes", nullptr}};
    std::optional<Failure> failure;
    try {
      attempt(config, line);
    } catch (const std::exception& error) {
      failure = explain(error);
      if (failure->blame != Blame::recording) throw;
      spdlog::error("{}", failure->message);
    }
    line["seconds"] = std::round(1000 * watch.seconds()) / 1000;
    if (failure) line["error"] = failure->message;
    if (!arguments_.dry_run) print_output(json_line(line) + "\n");
    return failure ? static_cast<int>(failure->blame) : 0;
  }

 private:
  void attempt(const Config& config, Json& line) {
    const Stopwatch watch;
    ProgressBar bar;
    Job job(config, {.chunk_s = arguments_.chunk_s,
                     .max_memory = arguments_.max_memory,
                     .threads = arguments_.threads.value_or(allowed_cores()),
                     .force = arguments_.force,
                     .on_progress = [&](const Progress& progress) { bar.show(progress); }});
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
};

}  // namespace

int run_command(const RunArguments& arguments) {
  const std::vector<Config> configs = configs_for(arguments);
  limit_cpu_threads(arguments.threads.value_or(allowed_cores()));
  Batch batch(arguments);
  int code = 0;
  for (const Config& config : configs) code = std::max(code, batch.run(config));
  return code;
}

}  // namespace dspk
