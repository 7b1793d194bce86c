#pragma once

#include <CL/opencl.hpp>
#include <deque>
#include <map>
#include <string>

namespace dspk {

/// Adds up the device's time under labels.
class Profile {
 public:
  /// Commands from now on count under `label`.
  void charge_to(std::string label) { label_ = std::move(label); }

  /// The event for the next command to fill in.
  cl::Event* next_event() {
    constexpr size_t kMaxPending = 4096;
    if (pending_.size() >= kMaxPending) settle(kMaxPending / 2);
    return &pending_.emplace_back(label_, cl::Event()).second;
  }

  /// Seconds by label since the last call. Waits for the device.
  std::map<std::string, double> take() {
    settle(pending_.size());
    return std::exchange(seconds_, {});
  }

 private:
  void settle(size_t count) {
    for (; count > 0; --count, pending_.pop_front()) {
      const auto& [label, event] = pending_.front();
      if (event() == nullptr) continue;  // Its command was refused.
      event.wait();
      const cl_ulong nanoseconds = event.getProfilingInfo<CL_PROFILING_COMMAND_END>() -
                                   event.getProfilingInfo<CL_PROFILING_COMMAND_START>();
      seconds_[label] += 1e-9 * static_cast<double>(nanoseconds);
    }
  }

  std::string label_;
  std::deque<std::pair<std::string, cl::Event>> pending_;
  std::map<std::string, double> seconds_;
};

}  // namespace dspk
