// Standard error: messages, and under them on a terminal one line of progress.
#pragma once

#include "base/stopwatch.h"
#include "pipeline/job.h"

namespace dspk {

/// Sends spdlog's messages to standard error.
void start_logging();

/// Prints to standard output at once. Fails if that cannot be written.
void print_output(std::string_view text);

/// Shows one recording's progress, and clears its line when it goes.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(const Progress& progress);

 private:
  Stopwatch streaming_;
  std::optional<Stopwatch> since_shown_;
};

}  // namespace dspk
