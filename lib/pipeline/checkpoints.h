// Notes now and then how far a stream has come, so that the same command can go on from there.
#pragma once

#include "base/stopwatch.h"
#include "pipeline/runner.h"

namespace dspk {

class Checkpoints {
 public:
  /// `run` is the job's record so far, `work` the samples that it covers, and `watch` has run since it began.
  /// Without `every_s`, they are a tenth of that time apart, but from 1 to 30 s.
  Checkpoints(ResultFolder& folder, Runner& runner, const Json& run, const Warnings& warnings, Range work,
              const Stopwatch& watch, std::optional<double> every_s);

  /// After each chunk. After a stop signal, it makes one last checkpoint and then throws.
  void poll();
  /// Until the last one is on the disk.
  void wait();

 private:
  bool is_due();
  void warn_of_space(const Mark& mark);

  ResultFolder& folder_;
  Runner& runner_;
  const Json& run_;
  const Warnings& warnings_;
  Range work_;
  const Stopwatch& watch_;
  std::optional<double> every_s_;
  double last_s_ = 0;
  bool has_warned_ = false;
  std::future<void> saving_;  ///< The stream does not wait for the disk.
};

}  // namespace dspk
