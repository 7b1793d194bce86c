// One config on one recording: checked when it is made, then planned or run.
#pragma once

#include "base/stopwatch.h"
#include "config/config.h"
#include "pipeline/runner.h"
#include "pipeline/saved_fit.h"

namespace dspk {

/// The JSON Schema of a config.
const Json& full_schema();

/// Loads a config, and checks all that does not depend on the recording.
Config checked_config(const std::string& source, const std::vector<std::string>& overrides);

inline constexpr const char* kDefaultOutput = "{name}.dspk";

/// Absolute, and with `{name}` filled in.
std::filesystem::path folder_named(std::string pattern, const RecordingInfo& info);

struct Progress {
  bool is_fit;
  std::optional<double> share;  ///< Of this pass; none for a pipe.
  double seconds;               ///< Of recording that this process has done.
  double seconds_left;
};

/// One of several, counted from 0.
struct Slice {
  int index = 0;
  int count = 1;
};

struct RunOptions {
  std::optional<double> chunk_s;
  std::optional<int64_t> max_memory;
  std::optional<double> checkpoint_s;
  std::optional<Slice> part;
  std::optional<std::string> fit;  ///< A result folder.
  int threads = 1;
  bool fit_only = false;
  bool force = false;
  std::function<void(const Progress&)> on_progress = [](const Progress&) {};
};

class Job {
 public:
  /// `config` names one recording. Opens the recording and lays out the chain, but writes nothing.
  Job(Config config, RunOptions options);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  const Config& config() const { return config_; }
  const Recording& recording() const { return *recording_; }
  const Chain& chain() const { return *chain_; }
  /// None if traces on standard output are all that it makes.
  const std::optional<std::filesystem::path>& output() const { return output_; }

  /// The record of an intact result of this very job, if there is one and it is not to be forced. Fails if
  /// the folder holds another result that may not be replaced.
  std::optional<Json> finished_run() const;

  ChunkPlan plan(const DeviceInfo& device, const Tuning& tuning) const;

  /// Makes the result folder, or goes on with it, and returns its record. Once only.
  Json run(Device& device);

 private:
  void choose_output();
  /// Makes the chain anew, from the config and the findings so far.
  void lay_out();
  /// Holds so many samples of a pipe, which the chain takes for the whole recording until the fit is over.
  void look_ahead(int64_t samples);
  void take_known_length();
  int64_t samples_to_learn_from();
  void take_given_fit(const std::filesystem::path& folder);

  bool streams_out() const;
  /// The samples of the input that the result is of.
  Range work() const;

  /// Returns the sample to go on from.
  int64_t resume();
  void learn(Device& device);
  void prepare_up_to(Device& device, int last_node, nlohmann::json& lessons);
  void stream(Device& device, int64_t first_sample, const Stopwatch& watch);

  Config config_;
  RunOptions options_;
  Warnings warnings_;
  std::unique_ptr<Recording> recording_;
  Range selection_;
  Range laid_out_;  ///< The same; or the head of a pipe.
  std::optional<std::filesystem::path> output_;
  bool learns_ = false;
  Json run_;  ///< The record so far.
  std::optional<SavedFit> fit_;
  Findings findings_;
  std::unique_ptr<ResultFolder> folder_;  // Before the chain, whose threads write to it.
  std::unique_ptr<Chain> chain_;
  Source* source_ = nullptr;
  std::unique_ptr<Runner> runner_;
};

}  // namespace dspk
