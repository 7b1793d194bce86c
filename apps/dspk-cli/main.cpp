// Arguments and exit codes.

#include <CLI/CLI.hpp>
#include <csignal>
#include <regex>

#include "base/allowance.h"
#include "base/stop.h"
#include "commands.h"
#include "console.h"
#include "failure.h"
#include "process.h"

namespace dspk {
namespace {

/// As CLI::Range, which lets NaN through.
CLI::Validator between(double least, double most) {
  return {[=](const std::string& text) {
            const double value = std::strtod(text.c_str(), nullptr);
            return value >= least && value <= most
                       ? ""
                       : fmt::format("{} is not a number from {} to {}", text, least, most);
          },
          ""};
}

const CLI::Validator& not_empty() {
  static const CLI::Validator validator(
      [](const std::string& text) { return text.empty() ? "must not be empty" : ""; }, "");
  return validator;
}

void add_overrides(CLI::App& command, std::vector<std::string>& overrides, const std::string& help) {
  command.add_option("--set", overrides, help)->type_name("KEY=VALUE")->allow_extra_args(false);
}

CLI::Option* add_slice(CLI::App& command, const std::string& name, std::optional<Slice>& slice,
                       const std::string& help) {
  const auto parse = [name, &slice](const std::string& text) {
    std::smatch numbers;
    if (text.size() < 20 && std::regex_match(text, numbers, std::regex(R"((\d{1,6})/(\d{1,6}))")))
      slice = Slice{std::stoi(numbers[1]), std::stoi(numbers[2])};
    if (!slice || slice->index >= slice->count)
      throw CLI::ValidationError(
          name, fmt::format("{} is not I/N, with I from 0 to N - 1 and N under a million", text));
  };
  return command.add_option_function<std::string>(name, parse, help)->type_name("I/N");
}

void add_sharing(CLI::App& run, RunArguments& arguments) {
  run.add_option("--from-list", arguments.list,
                 "More recordings, one a line or NUL-separated; - for standard input")
      ->type_name("FILE")
      ->check(not_empty());
  add_slice(run, "--shard", arguments.shard, "Only every Nth recording, from number I on; I counts from 0");
  CLI::Option* part = add_slice(run, "--part", arguments.options.part,
                                "Only the Ith of N stretches, into DIR/part-I; see merge");
  CLI::Option* fit =
      run.add_option("--fit", arguments.options.fit, "Use what was learned in this result folder")
          ->type_name("DIR")
          ->check(not_empty());
  run.add_flag("--fit-only", arguments.options.fit_only, "Learn, and stop")->excludes(part, fit);
  run.add_option("--checkpoint-s", arguments.options.checkpoint_s,
                 "Seconds between the points that a run resumes from (default: 1 to 30)")
      ->check(between(0, 1e9));
}

CLI::App* add_run(CLI::App& app, RunArguments& arguments) {
  CLI::App* run = app.add_subcommand("run", "Run a chain on recordings");
  run->add_option("CONFIG", arguments.config, "A JSON file, or the name of a preset")->required();
  run->add_option(
         "RECORDING", arguments.recordings,
         "Data or metadata files, folders to search, or - for frames on standard input; replaces input.path")
      ->check(not_empty());
  run->add_option("-o,--output", arguments.output,
                  "The result folder; replaces output.dir (default {name}.dspk)")
      ->type_name("DIR")
      ->check(not_empty());
  add_overrides(*run, arguments.overrides,
                "Override a setting: input.channels=64, detect.threshold=4.5, chain.2.order=3");
  run->add_option("--device", arguments.device, "gpu, cpu or an index (default: a GPU if there is one)");
  arguments.options.threads = allowed_cores();
  run->add_option("--threads", arguments.options.threads, "CPU threads (default: the cores allowed)")
      ->check(between(1, 4096));
  run->add_option("--chunk-s", arguments.options.chunk_s,
                  "Seconds of recording at a time; never changes a result")
      ->check(between(1e-9, 1e9));
  run->add_option("--max-memory", arguments.options.max_memory,
                  "Use smaller chunks to stay under this, such as 512M or 4G")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE");
  run->add_flag("--dry-run", arguments.dry_run, "Check everything and show the plan; write nothing");
  run->add_flag("--profile", arguments.profile, "Time each stage");
  run->add_flag("--force", arguments.options.force, "Replace the result that is in the folder");
  add_sharing(*run, arguments);
  run->footer(
      "Examples:\n"
      "  dspk-cli run config.json\n"
      "  dspk-cli run neuropixels /data/mouse1/\n"
      "  dspk-cli run probe rec.bin -o out --set detect.threshold=4.5\n"
      "  dspk-cli run tetrodes rec.dat --set input.dtype=int16 --set input.channels=16 --set "
      "input.sample_rate_hz=30000");
  return run;
}

CLI::App* add_merge(CLI::App& app, MergeArguments& arguments) {
  CLI::App* merge = app.add_subcommand("merge", "Join the results of --part runs");
  merge->add_option("PART", arguments.parts, "Their folders, or the one that holds them")
      ->required()
      ->check(not_empty());
  merge->add_option("-o,--output", arguments.output, "The result folder")
      ->type_name("DIR")
      ->required()
      ->check(not_empty());
  merge->add_flag("--force", arguments.force, "Replace the result that is in the folder");
  merge->footer("Example:\n  dspk-cli merge out/part-* -o out");
  return merge;
}

CLI::App* add_info(CLI::App& app, InfoArguments& arguments) {
  CLI::App* info = app.add_subcommand("info", "Show what is in recordings");
  info->add_option("RECORDING", arguments.recordings, "Data or metadata files, or folders to search")
      ->required()
      ->check(not_empty());
  info->footer(
      "Examples:\n  dspk-cli info /data/mouse1/\n  dspk-cli info rec.ap.bin --json | jq '.[0].gain_uv'");
  info->add_flag("--json", arguments.as_json, "Print a JSON array, with every column's details");
  add_overrides(*info, arguments.overrides, "Describe a raw file that has no sidecar: input.channels=64");
  return info;
}

int dispatch(int argc, char** argv) {
  CLI::App app("Turns raw extracellular recordings into spike times and waveforms.", "dspk-cli");
  app.set_version_flag("--version", "dspk-cli " DSPK_VERSION);
  app.require_subcommand(0, 1);

  RunArguments run_arguments;
  CLI::App* run = add_run(app, run_arguments);

  MergeArguments merge_arguments;
  CLI::App* merge = add_merge(app, merge_arguments);
  InfoArguments info_arguments;
  CLI::App* info = add_info(app, info_arguments);

  CLI::App* presets = app.add_subcommand("presets", "List the presets, or print one to edit");
  std::string preset;
  presets->add_option("NAME", preset, "The preset to print");

  CLI::App* schema = app.add_subcommand("schema", "Print the config's JSON Schema");
  CLI::App* devices =
      app.add_subcommand("devices", "List the OpenCL devices, and which one a run would take");

  CLI::App* simulate =
      app.add_subcommand("simulate", "Write a small recording with known spikes, and a config for it");
  std::string folder;
  Simulation simulation;
  simulate->add_option("DIR", folder, "Where to write")->required()->check(not_empty());
  simulate->add_option("--channels", simulation.channels)
      ->check(between(1, kMaxChannels))
      ->capture_default_str();
  simulate->add_option("--seconds", simulation.seconds)->check(between(0.001, 3600))->capture_default_str();
  simulate->add_option("--seed", simulation.seed)->capture_default_str();

  // Last, or the commands would inherit it.
  app.footer(
      "Examples:\n"
      "  dspk-cli simulate demo && dspk-cli run demo/config.json    try it, and open "
      "demo/rec.dspk/report.html\n"
      "  dspk-cli info /data/mouse1/                                see what is there\n"
      "  dspk-cli run neuropixels /data/mouse1/ -o 'out/{name}'     find the spikes in all of it\n"
      "  dspk-cli presets probe > my.json                           start a config of your own\n"
      "  dspk-cli run --help                                        list a command's options");

  for (CLI::App* command : {run, merge, info, simulate}) {
    command->add_flag_callback(
        "-q,--quiet", [] { spdlog::set_level(spdlog::level::warn); }, "Only warnings and errors");
    command->add_flag_callback(
        "-v,--verbose", [] { spdlog::set_level(spdlog::level::debug); }, "More detail");
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw Error(Blame::config, "{}; see --help", error.what());
  }
  if (*run) return run_command(run_arguments);
  if (*merge) return merge_command(merge_arguments);
  if (*info) return info_command(info_arguments);
  if (*presets) return presets_command(preset);
  if (*schema) return schema_command();
  if (*devices) return devices_command();
  if (*simulate) return simulate_command(folder, simulation);
  fmt::print(stderr, "{}", app.help());
  return static_cast<int>(Blame::config);
}

}  // namespace
}  // namespace dspk

int main(int argc, char** argv) {
  using namespace dspk;
  try {
    set_up_process();
    start_logging();
    return dispatch(argc, argv);
  } catch (const Stopped& stop) {
    if (stop.signal != SIGPIPE) spdlog::error("stopped by signal {}", stop.signal);
    return 128 + stop.signal;
  } catch (const std::exception& error) {
    const Failure failure = explain(error);
    spdlog::error("{}", failure.message);
    return static_cast<int>(failure.blame);
  }
}
