// Bytes that cross between host and device beside the computing queue, on other threads.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <future>
#include <memory>
#include <span>

#include "ocl/device.h"

namespace dspk {

/// A device buffer that the host fills or drains: in place where they share memory, else through pinned
/// memory. The caller makes sure that no kernel uses it meanwhile.
class Staging {
 public:
  Staging(const Device& device, int64_t bytes);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  const cl::Buffer& buffer() const { return buffer_; }
  int64_t size() const { return size_; }

  using Access = std::function<void(std::span<std::byte>)>;
  void fill(int64_t bytes, const Access& write);
  void drain(int64_t bytes, const Access& read);

 private:
  void in_place(int64_t bytes, cl_map_flags flags, const Access& access);

  cl::CommandQueue queue_;
  int64_t size_;
  cl::Buffer buffer_;
  cl::Buffer pinned_;
  std::byte* pinned_bytes_ = nullptr;
};

/// Staging buffers used in turn, each with the task that is busy with it.
class StagingRing {
 public:
  static constexpr int kSlots = 3;

  struct Slot {
    std::unique_ptr<Staging> staging;
    std::future<void> task;  // Declared last, so that it ends before its buffer goes.

    /// Rethrows what the task threw.
    void wait() {
      if (task.valid()) task.get();
    }
  };

  Slot& operator[](int64_t turn) { return slots_.at(turn % kSlots); }

  /// The slot for `turn`, once its task has ended, with room for `bytes`.
  Slot& claim(const Device& device, int64_t turn, int64_t bytes);

  /// For all, from the one that `turn` would take, which is the oldest.
  void wait(int64_t turn) {
    for (int i = 0; i < kSlots; ++i) (*this)[turn + i].wait();
  }

 private:
  std::array<Slot, kSlots> slots_;
};

/// Carries kernels' output to files while the device goes on computing.
class Outbox {
 public:
  /// `enqueue` queues the kernel that fills a buffer with `bytes`. `write` gets them later, on another
  /// thread, but in order.
  void send(Device& device, int64_t bytes, const std::function<void(const cl::Buffer&)>& enqueue,
            Staging::Access write);

  /// Waits until all is written.
  void wait() { ring_.wait(turn_); }

 private:
  std::future<void> last_written_;
  StagingRing ring_;
  int64_t turn_ = 0;
};

}  // namespace dspk
