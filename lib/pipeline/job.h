// One config on one recording: checked when it is made, then planned or run.
#pragma once

#include "config/config.h"
#include "pipeline/chunks.h"
#include "pipeline/source.h"

namespace dspk {

/// The JSON Schema of a config.
const Json& full_schema();

/// Loads a config, and checks all that does not depend on the recording.
Config checked_config(const std::string& source, const std::vector<std::string>& overrides);

struct Progress {
  bool is_fit;
  std::optional<double> share;  ///< Of this pass; none for a pipe.
  double seconds;               ///< Of recording that are done.
};

struct RunOptions {
  std::optional<double> chunk_s;
  std::optional<int64_t> max_memory;
  int threads = 1;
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
  std::filesystem::path output() const { return config_.values["output"]["dir"].get<std::string>(); }

  /// The run.json of an intact result of this very job, if there is one and it is not to be forced. Fails if
  /// the folder holds another result that may not be replaced.
  std::optional<Json> finished_run() const;

  ChunkPlan plan(const DeviceInfo& device, const Tuning& tuning) const;

  /// Makes the result folder, and returns the content of its run.json. Once only.
  Json run(Device& device);

 private:
  /// Makes the chain anew, from the config and the findings so far.
  void lay_out();
  /// Holds so many samples of a pipe, which the chain takes for the whole recording until the fit is over.
  void look_ahead(int64_t samples);
  void take_known_length();
  int64_t samples_to_learn_from();
  Json input_identity() const;

  Config config_;
  RunOptions options_;
  Warnings warnings_;
  std::unique_ptr<Recording> recording_;
  Range selection_;
  Range laid_out_;  ///< The same; or the head of a pipe.
  Findings findings_;
  std::unique_ptr<Chain> chain_;
  Source* source_ = nullptr;
};

}  // namespace dspk
