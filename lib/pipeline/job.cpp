#include "pipeline/job.h"

#include "base/stopwatch.h"
#include "io/description.h"
#include "io/open.h"
#include "pipeline/fitter.h"
#include "stages/bad_channels.h"
#include "stages/damage_list.h"
#include "stages/order.h"
#include "stages/steps.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

std::string output_path(std::string pattern, const RecordingInfo& info) {
  const std::string placeholder = "{name}";
  const std::string name = recording_name(info);
  for (size_t at = 0; (at = pattern.find(placeholder, at)) != std::string::npos; at += name.size()) {
    pattern.replace(at, placeholder.size(), name);
  }
  return fs::absolute(pattern).string();
}

/// The part of a run.json that decides its results, in a form that compares the same whatever its keys'
/// order.
nlohmann::json deciding(const Json& run) {
  auto parts = nlohmann::json::parse(
      json_line({{"config", run.value("config", Json::object())}, {"input", run.value("input", Json())}}));
  parts["config"].erase("output");
  // `input` has what these lead to, however they were written.
  for (const char* key : {"path", "files", "stream", "band"}) parts["config"]["input"].erase(key);
  return parts;
}

Json stage_seconds(const Chain& chain, std::map<std::string, double> fit,
                   std::map<std::string, double> stream) {
  Json stages = Json::array();
  for (const Node& node : chain.nodes) {
    const Stream& signal = node.stage->stream();
    stages.push_back({{"stage", node.label},
                      {"fit_s", fit[node.label]},
                      {"stream_s", stream[node.label]},
                      {"signal_bytes", signal.samples * signal.size() * int64_t{sizeof(float)}}});
  }
  stages.push_back({{"stage", "margins"},
                    {"fit_s", fit["margins"]},
                    {"stream_s", stream["margins"]},
                    {"signal_bytes", 0}});
  return stages;
}

}  // namespace

const Json& full_schema() {
  static const Json schema = config_schema(input_schema(), step_schema());
  return schema;
}

Config checked_config(const std::string& source, const std::vector<std::string>& overrides) {
  Config config = load_config(source, overrides, full_schema());
  if (config["input"].has("path") && config["input"].has("files"))
    config["input"].wrong("files").fail("give path or files, not both");
  check_order(config.values["chain"], config.place / "chain");
  return config;
}

Job::Job(Config config, RunOptions options)
    : config_(std::move(config)),
      options_(std::move(options)),
      recording_(
          open_recording(config_.values["input"], config_.place / "input", options_.threads, warnings_)) {
  const RecordingInfo& info = recording_->info();
  selection_ = selected_samples(info, config_["input"], warnings_);
  lay_out();
  if (chain_->lowest_learning_rate_hz) {
    config_["fit"].resolve("seconds", default_fit_seconds(*chain_));
  } else if (config_["fit"].has("seconds")) {
    warnings_.add("fit.seconds is skipped: no step of this chain learns");
  }
  config_.values["output"]["dir"] =
      output_path(config_["output"].resolve<std::string>("dir", "{name}.dspk"), info);
}

void Job::lay_out() {
  const RecordingInfo& info = recording_->info();
  Stream stream = signal_stream(info, selection_, findings_.unread_columns);
  if (!uses_signal(config_.values["chain"])) {
    stream.channels.clear();
  } else if (stream.channels.empty()) {
    throw Error(Blame::recording, "{}: no column holds signal; for its digital lines, run the preset sync",
                info.path.string());
  }
  chain_ = std::make_unique<Chain>(info, findings_, warnings_);
  auto source = std::make_unique<Source>(std::move(stream), *recording_, chain_->reading, options_.threads);
  source_ = source.get();
  chain_->step = "input";
  chain_->line = {.raw = 0, .damage = info.gaps.empty() ? kNoNode : 0};
  chain_->append(std::move(source));
  add_steps(config_["chain"], *chain_);
  add_damage_list(*chain_);
}

Json Job::input_identity() const {
  const RecordingInfo& info = recording_->info();
  Json identity = describe(info);
  identity["path"] = fs::canonical(info.path).string();
  for (size_t i = 0; i < info.parts.size(); ++i)
    identity["files"][i]["path"] = fs::canonical(info.parts[i].path).string();
  uintmax_t bytes = 0;
  auto modified = fs::file_time_type::min();
  for (const fs::path& file : info.data_files) {
    bytes += fs::file_size(file);
    modified = std::max(modified, fs::last_write_time(file));
  }
  identity["bytes"] = bytes;
  identity["modified_ns"] =
      std::chrono::nanoseconds(std::chrono::file_clock::to_sys(modified).time_since_epoch()).count();
  return identity;
}

std::optional<Json> Job::finished_run() const {
  std::optional<Json> earlier = read_run(output());
  if (!earlier || options_.force) return std::nullopt;
  const nlohmann::json changes = nlohmann::json::diff(
      deciding(*earlier), deciding({{"config", config_.values}, {"input", input_identity()}}));
  if (!changes.empty()) {
    throw Error(
        Blame::recording,
        "{}: holds a result of other settings or other input ({} differs in its run.json); choose another "
        "folder with -o, or replace it with --force",
        output().string(), changes[0]["path"].get<std::string>());
  }
  return is_intact(output(), *earlier) ? earlier : std::nullopt;
}

ChunkPlan Job::plan(const DeviceInfo& device, const Tuning& tuning) const {
  return plan_chunks(*chain_, device, tuning, options_.chunk_s, options_.max_memory);
}

Json Job::run(Device& device) {
  const Stopwatch watch;
  const RecordingInfo& info = recording_->info();
  std::vector<fs::path> inputs = info.data_files;
  inputs.insert(inputs.end(), info.metadata_files.begin(), info.metadata_files.end());
  inputs.push_back(config_.file);
  ResultFolder folder(output(), inputs);
  // Asked under the folder's lock, since another process may have finished here meanwhile.
  if (std::optional<Json> finished = finished_run()) return *finished;

  const double duration = static_cast<double>(selection_.size()) / info.sample_rate_hz;
  const auto fitted_up_to = [&](int last_node) {
    auto runner = std::make_unique<Runner>(device, *chain_, *source_, plan(device.info(), device.tuning()));
    Fitter(device, *chain_, *runner, folder, config_["fit"].find<double>("seconds").value_or(0),
           options_.threads)
        .prepare(last_node, [&](double share) {
          options_.on_progress({true, share, duration});
        });
    return runner;
  };
  for (; chain_->survey != kNoNode; lay_out()) fitted_up_to(chain_->survey);
  for (const Node& node : chain_->nodes) node.stage->open(folder);

  Json run = {{"config", config_.values},
              {"input", input_identity()},
              {"device",
               {{"name", device.info().name},
                {"platform", device.info().platform},
                {"driver", device.info().driver}}}};
  const std::unique_ptr<Runner> runner = fitted_up_to(static_cast<int>(chain_->nodes.size()) - 1);
  const auto fit_profile = device.profile().take();
  const double fit_seconds = watch.seconds();
  const double fit_waited = source_->waited_seconds();

  runner->run_all([&](double share) { options_.on_progress({false, share, duration}); });
  for (const Node& node : chain_->nodes) node.stage->finish(run, warnings_);
  report_bad_channels(findings_, run);

  run["warnings"] = warnings_.texts();
  run["seconds"] = {{"recording", duration},
                    {"fit", fit_seconds},
                    {"stream", watch.seconds() - fit_seconds},
                    {"waiting_for_input", source_->waited_seconds() - fit_waited}};
  if (device.profiles()) run["profile"] = stage_seconds(*chain_, fit_profile, device.profile().take());
  folder.commit(run);
  return run;
}

}  // namespace dspk
