#include "pipeline/job.h"

#include "base/allowance.h"
#include "io/description.h"
#include "io/formats/pipe.h"
#include "io/identity.h"
#include "io/open.h"
#include "pipeline/fitter.h"
#include "results/identity.h"
#include "stages/damage_list.h"
#include "stages/glimpse.h"
#include "stages/order.h"
#include "stages/steps.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPlaceholder = "{name}";
constexpr int64_t kLeastHeadSamples = 1 << 16;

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
  if (config["output"].get<bool>("phy") && !finds_spikes(config.values["chain"]))
    config["output"].wrong("phy").fail("needs a detect step");
  return config;
}

fs::path folder_named(std::string pattern, const RecordingInfo& info) {
  const std::string name = recording_name(info);
  for (size_t at = 0; (at = pattern.find(kPlaceholder, at)) != std::string::npos; at += name.size()) {
    pattern.replace(at, kPlaceholder.size(), name);
  }
  return fs::absolute(pattern);
}

Job::Job(Config config, RunOptions options)
    : config_(std::move(config)),
      options_(std::move(options)),
      recording_(
          open_recording(config_.values["input"], config_.place / "input", options_.threads, warnings_)) {
  const RecordingInfo& info = recording_->info();
  selection_ = selected_samples(info, config_["input"], warnings_);
  laid_out_ = selection_;
  choose_output();
  if (info.is_pipe()) look_ahead(kLeastHeadSamples);
  lay_out();
  learns_ = chain_->lowest_learning_rate_hz.has_value();
  if (learns_) {
    config_["fit"].resolve("seconds", default_fit_seconds(*chain_));
    if (info.is_pipe() && !options_.fit) {
      look_ahead(samples_to_learn_from());
      lay_out();
    }
  } else if (config_["fit"].has("seconds")) {
    warnings_.add("fit.seconds is skipped: no step of this chain learns");
  }
  run_ = {{"config", config_.values}, {"input", input_identity(info)}};
  if (options_.fit) take_given_fit(folder_named(*options_.fit, info));
  if (options_.fit_only) run_["fit_only"] = true;
  if (options_.part) run_["part"] = {{"index", options_.part->index}, {"count", options_.part->count}};
}

void Job::choose_output() {
  const RecordingInfo& info = recording_->info();
  if (options_.part && (info.is_pipe() || streams_out()))
    throw Error(Blame::config, "--part cannot split standard {}", info.is_pipe() ? "input" : "output");
  if (streams_out() && !writes_files(config_.values["chain"]) && !config_["output"].has("dir")) return;
  const auto pattern = config_["output"].resolve<std::string>("dir", kDefaultOutput);
  if (info.is_pipe() && pattern.find(kPlaceholder) != std::string::npos)
    throw Error(Blame::config, "standard input has no name for its result; give a folder with -o");
  const fs::path folder = folder_named(pattern, info);
  config_.values["output"]["dir"] = folder.string();
  output_ = options_.part ? folder / fmt::format("part-{}", options_.part->index) : folder;
}

void Job::take_given_fit(const fs::path& folder) {
  if (!learns_) return warnings_.note("--fit is skipped: no step of this chain learns");
  if (!fs::exists(folder / kFitFile))
    file_place(folder).fail("holds no finished fit; make one with --fit-only");
  fit_ = SavedFit::read(folder / kFitFile);
  const nlohmann::json own = deciding(run_);
  fit_->check_suits(own, file_place(folder));
  run_["fit"]["digest"] = fit_digest(fit_->bytes());
  if (fit_->job != own || recording_->info().is_pipe()) run_["fit"]["borrowed_from"] = folder.string();
}

bool Job::streams_out() const { return !options_.fit_only && pipes_traces(config_.values["chain"]); }

Range Job::work() const {
  const Slice part = options_.part.value_or(Slice());
  return {selection_.size() * part.index / part.count, selection_.size() * (part.index + 1) / part.count};
}

void Job::look_ahead(int64_t samples) {
  laid_out_ = selection_.within({0, selection_.begin + std::max(samples, kLeastHeadSamples)});
  dynamic_cast<PipedFrames&>(*recording_).hold(laid_out_);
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
  runner_.reset();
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
  with_glimpses(*chain_, [&] { add_steps(config_["chain"], *chain_); });
  add_damage_list(*chain_);
}

std::optional<Json> Job::finished_run() const {
  if (!output_ || options_.force) return std::nullopt;
  if (recording_->info().is_pipe()) {
    if (read_result(*output_))
      file_place(*output_).fail(
          "holds a result already; choose another folder with -o, or replace it with --force");
    return std::nullopt;
  }
  const std::optional<Json> finished = finished_result(*output_, run_);
  return streams_out() ? std::nullopt : finished;
}

ChunkPlan Job::plan(const DeviceInfo& device, const Tuning& tuning) const {
  return plan_chunks(*chain_, device, tuning, options_.chunk_s,
                     {options_.max_memory, control_group().memory_bytes});
}

}  // namespace dspk
