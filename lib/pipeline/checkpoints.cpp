#include "pipeline/checkpoints.h"

#include "base/stop.h"

namespace dspk {

Checkpoints::Checkpoints(ResultFolder& folder, Runner& runner, const Json& run, const Warnings& warnings,
                         Range work, const Stopwatch& watch, std::optional<double> every_s)
    : folder_(folder),
      runner_(runner),
      run_(run),
      warnings_(warnings),
      work_(work),
      watch_(watch),
      every_s_(every_s) {}

void Checkpoints::poll() {
  const bool stops = stop_signal != 0;
  if (stops || is_due()) runner_.set_mark();
  const std::optional<Mark> mark = runner_.take_mark();
  if (!mark) return;
  wait();
  warn_of_space(*mark);
  last_s_ = watch_.seconds();
  const Json state = {{"sample", mark->sample}, {"warnings", warnings_.texts()}, {"run", run_}};
  saving_ = std::async(std::launch::async, &ResultFolder::checkpoint, &folder_, state, mark->bytes);
  if (!stops) return;
  wait();
  throw_if_stopped();
}

void Checkpoints::wait() {
  if (saving_.valid()) saving_.get();
}

bool Checkpoints::is_due() {
  if (saving_.valid() && saving_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
  wait();
  return watch_.seconds() >= last_s_ + every_s_.value_or(std::clamp(last_s_ / 10, 1.0, 30.0));
}

// How many spikes there are shows only as they come.
void Checkpoints::warn_of_space(const Mark& mark) {
  constexpr double kTellingShare = 0.01;
  const double share = static_cast<double>(mark.sample - work_.begin) / static_cast<double>(work_.size());
  if (has_warned_ || share < kTellingShare) return;
  double needed = 0;
  for (const auto& file : mark.bytes) needed += static_cast<double>(file.second) * (1 / share - 1);
  const auto free = static_cast<double>(folder_.free_bytes());
  has_warned_ = needed > free;
  if (has_warned_) {
    spdlog::warn("{}: at this rate the result needs {} more, but the disk has {} free",
                 folder_.path().string(), size_text(needed), size_text(free));
  }
}

}  // namespace dspk
