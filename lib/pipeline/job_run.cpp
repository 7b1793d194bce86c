// The part of a Job that computes and writes.
#include <random>

#include "base/stop.h"
#include "conclusion/conclude.h"
#include "conclusion/phy.h"
#include "io/identity.h"
#include "pipeline/checkpoints.h"
#include "pipeline/fitter.h"
#include "pipeline/job.h"
#include "results/identity.h"
#include "stages/bad_channels.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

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

fs::path passing_folder() {
  std::random_device random;
  std::error_code error;
  const fs::path parent = fs::temp_directory_path(error);
  if (error) throw Error(Blame::recording, "cannot use $TMPDIR: {}", error.message());
  return parent / fmt::format("dspk-cli-{:x}{:x}", random(), random());
}

}  // namespace

Json Job::run(Device& device) {
  const Stopwatch watch;
  const RecordingInfo& info = recording_->info();
  std::vector<fs::path> inputs = info.data_files;
  inputs.insert(inputs.end(), info.metadata_files.begin(), info.metadata_files.end());
  inputs.push_back(config_.file);
  folder_ = std::make_unique<ResultFolder>(output_ ? *output_ : passing_folder(), ending_of(run_), inputs);
  // Asked under the folder's lock, since another process may have finished here meanwhile.
  if (std::optional<Json> finished = finished_run()) return *finished;

  check_not_curated(folder_->path());
  const int64_t first_sample = resume();
  run_["device"] = {
      {"name", device.info().name}, {"platform", device.info().platform}, {"driver", device.info().driver}};
  learn(device);
  report_bad_channels(findings_, run_);
  const auto fit_profile = device.profile().take();
  const double fit_seconds = watch.seconds();
  const double fit_waited = source_->waited_seconds();

  if (!options_.fit_only) stream(device, first_sample, watch);
  if (info.is_pipe()) {
    take_known_length();
    run_["input"] = input_identity(info);
  } else if (run_["input"] != input_identity(info)) {
    file_place(info.path).fail("changed while it was read; run again once it is complete");
  }
  run_["seconds"] = {{"recording", static_cast<double>(work().size()) / info.sample_rate_hz},
                     {"fit", fit_seconds},
                     {"stream", watch.seconds() - fit_seconds},
                     {"waiting_for_input", source_->waited_seconds() - fit_waited}};
  if (device.profiles()) run_["profile"] = stage_seconds(*chain_, fit_profile, device.profile().take());
  if (!options_.fit_only)
    run_["pending"].update(
        {{"first_sample", selection_.begin}, {"samples", selection_.size()}, {"remarks", warnings_.notes()}});
  run_["warnings"] = warnings_.texts();
  if (ending_of(run_) == Ending::run) conclude(*folder_, run_, warnings_, output_.has_value());
  if (output_) folder_->commit(run_);
  return run_;
}

int64_t Job::resume() {
  const Json state = folder_->checkpoint_state();
  if (state.is_null()) return work().begin;
  const std::string folder = folder_->path().string();
  if (options_.fit_only && !options_.force)
    file_place(folder).fail("an unfinished run is there; finish it, or give --fit-only another folder");
  try {
    if (options_.fit_only) throw Error(Blame::recording, "--force puts the fit in its place");
    if (const auto place = difference(state.at("run"), run_))
      throw Error(Blame::recording, "it is of other settings or other input ({} differs)", *place);
    if (learns_) fit_ = SavedFit::read(folder_->unfinished_path(kFitFile));
  } catch (const Error& error) {
    spdlog::warn("{}: the unfinished run there is given up: {}", folder, error.what());
    folder_->forget_checkpoint();
    return work().begin;
  }
  const int64_t sample = state.at("sample");
  const double seconds = static_cast<double>(selection_.begin + sample) / recording_->info().sample_rate_hz;
  spdlog::info("{}: going on from {:.6g} s", folder, seconds);
  warnings_.recall(state.at("warnings"));
  run_["resumed"] = state["run"].value("resumed", Json::array());
  run_["resumed"].push_back({{"from_s", seconds}, {"device_before", state["run"].at("device")}});
  return sample;
}

void Job::learn(Device& device) {
  const auto earlier_warnings = std::ssize(warnings_.texts());
  nlohmann::json lessons = nlohmann::json::object();
  if (fit_) {
    findings_ = fit_->findings;
    lessons = fit_->lessons;
    for (const std::string& text : fit_->warnings) warnings_.add("{}", text);
    lay_out();
  }
  for (; chain_->survey != kNoNode; lay_out()) {
    const size_t unread = findings_.unread_columns.size();
    prepare_up_to(device, chain_->survey, lessons);
    if (findings_.unread_columns.size() != unread) lessons.clear();
  }

  // Before the longest part of the fit, so that a name in the way or a full disk shows early.
  if (learns_) folder_->claim(kFitFile);
  if (ending_of(run_) == Ending::run) claim_conclusion(*folder_, run_);
  for (const auto& [node, writer] : chain_->writers()) {
    if (!options_.fit_only)
      writer->open(*folder_, recording_->info().is_pipe() ? 0 : chain_->share(node, work()).size());
  }
  folder_->start();
  prepare_up_to(device, static_cast<int>(chain_->nodes.size()) - 1, lessons);
  if (!learns_) return;

  if (!fit_) {
    fit_ = {deciding(run_),
            findings_,
            {warnings_.texts().begin() + earlier_warnings, warnings_.texts().end()},
            std::move(lessons)};
    fit_->job["part"] = nullptr;
  }
  std::string bytes = std::exchange(fit_, {}).value().bytes();
  run_["fit"]["digest"] = fit_digest(bytes);
  folder_->write(kFitFile, std::move(bytes));
}

void Job::prepare_up_to(Device& device, int last_node, nlohmann::json& lessons) {
  runner_ = std::make_unique<Runner>(device, *chain_, *source_, plan(device.info(), device.tuning()));
  Fitter(device, *chain_, *runner_, lessons, config_["fit"].find<double>("seconds").value_or(0),
         options_.threads)
      .prepare(last_node, [&](double share) {
        options_.on_progress({true, share});
      });
}

void Job::stream(Device& device, int64_t first_sample, const Stopwatch& watch) {
  const RecordingInfo& info = recording_->info();
  for (const auto& writer : chain_->writers()) writer.second->describe(run_);
  if (laid_out_.end != selection_.end) {
    chain_->set_length(selection_.size());
    runner_ = std::make_unique<Runner>(device, *chain_, *source_, plan(device.info(), device.tuning()));
  }
  const Range all = work();
  Checkpoints checkpoints(*folder_, *runner_, run_, warnings_, all, watch, options_.checkpoint_s);
  runner_->run_writers({first_sample, all.end}, [&](int64_t read) {
    info.is_pipe() || streams_out() ? throw_if_stopped() : checkpoints.poll();
    const int64_t done = std::clamp(read, first_sample, all.end);
    const double share = static_cast<double>(done - all.begin) / static_cast<double>(all.size());
    options_.on_progress({false, info.is_pipe() ? std::nullopt : std::optional(share),
                          static_cast<double>(done - first_sample) / info.sample_rate_hz,
                          static_cast<double>(all.end - done) / info.sample_rate_hz});
  });
  checkpoints.wait();
}

}  // namespace dspk
