#include "pipeline/job.h"

#include "base/stopwatch.h"
#include "io/description.h"
#include "io/formats/pipe.h"
#include "io/open.h"
#include "pipeline/fitter.h"
#include "stages/bad_channels.h"
#include "stages/damage_list.h"
#include "stages/order.h"
#include "stages/steps.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPlaceholder = "{name}";
constexpr int64_t kLeastHeadSamples = 1 << 16;

std::string output_path(std::string pattern, const RecordingInfo& info) {
  const std::string name = recording_name(info);
  for (size_t at = 0; (at = pattern.find(kPlaceholder, at)) != std::string::npos; at += name.size()) {
    pattern.replace(at, kPlaceholder.size(), name);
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
  laid_out_ = selection_;
  const auto pattern = config_["output"].resolve<std::string>("dir", "{name}.dspk");
  if (info.is_pipe() && pattern.find(kPlaceholder) != std::string::npos)
    throw Error(Blame::config, "standard input has no name for its result; give a folder with -o");
  config_.values["output"]["dir"] = output_path(pattern, info);
  if (info.is_pipe()) look_ahead(kLeastHeadSamples);
  lay_out();
  if (chain_->lowest_learning_rate_hz) {
    config_["fit"].resolve("seconds", default_fit_seconds(*chain_));
    if (info.is_pipe()) {
      look_ahead(samples_to_learn_from());
      lay_out();
    }
  } else if (config_["fit"].has("seconds")) {
    warnings_.add("fit.seconds is skipped: no step of this chain learns");
  }
}

void Job::look_ahead(int64_t samples) {
  laid_out_ = selection_.within({0, selection_.begin + std::max(samples, kLeastHeadSamples)});
  dynamic_cast<Pipe&>(*recording_).hold(laid_out_);
  take_known_length();
  laid_out_ = laid_out_.within(selection_);
}

void Job::take_known_length() {
  recording_->info().samples = recording_->known_samples();
  selection_ = selected_samples(recording_->info(), config_["input"], warnings_);
}

int64_t Job::samples_to_learn_from() {
  constexpr double kUsualBytes = 0x1p28;
  constexpr double kMostBytes = 0x1p31;
  constexpr double kTemplateFactor = 5;  // Templates take this much more than other steps do.
  const RecordingInfo& info = recording_->info();
  const auto frame = static_cast<double>(info.frame_bytes());
  const double bytes = std::min(config_["fit"].get<double>("seconds") * info.sample_rate_hz,
                                static_cast<double>(selection_.size())) *
                       frame;
  if (bytes > kMostBytes) {
    config_["fit"].unsuited("seconds").fail(
        "this much of standard input would take {} of memory, and the limit is {}; lower it",
        size_text(bytes), size_text(kMostBytes));
  }
  return std::llround(std::max(bytes, std::min(kTemplateFactor * bytes, kUsualBytes)) / frame);
}

void Job::lay_out() {
  const RecordingInfo& info = recording_->info();
  Stream stream = signal_stream(info, laid_out_, findings_.unread_columns);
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
  if (info.is_pipe()) return identity;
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
  if (recording_->info().is_pipe()) {
    throw Error(Blame::recording,
                "{}: holds a result already; choose another folder with -o, or replace it with --force",
                output().string());
  }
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

  const auto planned = [&] {
    return std::make_unique<Runner>(device, *chain_, *source_, plan(device.info(), device.tuning()));
  };
  const auto fitted_up_to = [&](int last_node) {
    auto runner = planned();
    Fitter(device, *chain_, *runner, folder, config_["fit"].find<double>("seconds").value_or(0),
           options_.threads)
        .prepare(last_node, [&](double share) {
          options_.on_progress({true, share, 0});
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
  std::unique_ptr<Runner> runner = fitted_up_to(static_cast<int>(chain_->nodes.size()) - 1);
  const auto fit_profile = device.profile().take();
  const double fit_seconds = watch.seconds();
  const double fit_waited = source_->waited_seconds();

  if (laid_out_.end != selection_.end) {
    chain_->set_length(selection_.size());
    runner = planned();
  }
  runner->run_all([&](int64_t done) {
    const double share = static_cast<double>(done) / static_cast<double>(selection_.size());
    options_.on_progress({false, info.is_pipe() ? std::nullopt : std::optional(share),
                          static_cast<double>(done) / info.sample_rate_hz});
  });
  if (info.is_pipe()) {
    take_known_length();
    run["input"] = input_identity();
  }
  for (const Node& node : chain_->nodes) node.stage->finish(run, warnings_);
  report_bad_channels(findings_, run);

  run["warnings"] = warnings_.texts();
  run["seconds"] = {{"recording", static_cast<double>(selection_.size()) / info.sample_rate_hz},
                    {"fit", fit_seconds},
                    {"stream", watch.seconds() - fit_seconds},
                    {"waiting_for_input", source_->waited_seconds() - fit_waited}};
  if (device.profiles()) run["profile"] = stage_seconds(*chain_, fit_profile, device.profile().take());
  folder.commit(run);
  return run;
}

}  // namespace dspk
