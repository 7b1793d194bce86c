// Frames on standard input. They can be read only once and in order, and their number shows only at the end.
#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>

#include "io/recording.h"

namespace dspk {

class PipedFrames : public Recording {
 public:
  /// What a pipe's length is taken to be until it ends: 106 days at 30 kHz.
  static constexpr int64_t kMostSamples = int64_t{1} << 38;

  PipedFrames(RecordingInfo described, int64_t header_bytes);

  /// Reads `head` into memory, or as much as there is, so that it can be read again. A later call may
  /// lengthen it.
  void hold(Range head);

  /// Beyond the head, waits until all before `part` is read. Beyond the end, gives zeros.
  void read(Range part, Range whole, std::span<std::byte> bytes) const override;
  std::optional<int64_t> known_samples() const override;
  void abandon() const override { is_abandoned_ = true; }
  int64_t cache_bytes() const override { return std::ssize(head_bytes_); }

 private:
  /// Fills `bytes` with what comes next.
  void take(std::span<std::byte> bytes) const;
  void reach_end() const;

  Range head_;
  std::vector<std::byte> head_bytes_;

  mutable std::mutex mutex_;
  mutable std::condition_variable moved_on_;
  mutable int64_t position_;            ///< In bytes from the first frame.
  mutable std::exception_ptr failure_;  ///< Of a read, whose followers would otherwise wait for ever.
  mutable std::atomic<int64_t> samples_ = -1;
  mutable std::atomic<bool> is_abandoned_ = false;
};

}  // namespace dspk
