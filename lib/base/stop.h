// Stopping on a signal. Long loops poll, so that a run can make a checkpoint, or remove its unfinished files.
#pragma once

#include <atomic>

namespace dspk {

/// The number of the signal received, or 0. Set by the program's signal handler.
inline std::atomic<int> stop_signal{0};

/// Not a std::exception, so that nothing takes it for a failed recording and carries on.
struct Stopped {
  int signal;
};

inline void throw_if_stopped() {
  if (const int signal = stop_signal.load(); signal != 0) throw Stopped{signal};
}

}  // namespace dspk
