// Standard error: messages, and under them on a terminal one line of progress.
#pragma once

#include "base/stopwatch.h"
#include "pipeline/job.h"

namespace dspk {

/// Sends spdlog's messages to standard error.
void start_logging();

/// Prints to standard output at once. Fails if that cannot be written.
void print_output(std::string_view text);

/// What standard output gets for one recording.
struct StatusLine {
  explicit StatusLine(const Json& recording)
      : keys({{"recording", recording}, {"status", "failed"}, {"output", nullptr}, {"spikes", nullptr}}) {}

  void succeed(const Json& record, bool is_skipped) {
    keys.update(
        {{"status", is_skipped ? "skipped" : "complete"}, {"spikes", record.value("spikes", Json())}});
  }
  void print();

  Json keys;
  Stopwatch watch;
};

/// Shows one recording's progress, and clears its line when it goes. Off a terminal, it logs a line now and
/// then.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(const Progress& progress);

 private:
  Stopwatch streaming_;
  Stopwatch since_shown_;
  bool is_first_ = true;
};

}  // namespace dspk
