// An open device: its kernels, its memory and the one in-order queue that computes.
#pragma once

#include <future>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "ocl/devices.h"
#include "ocl/profile.h"
#include "ocl/programs.h"
#include "ocl/tuning.h"

namespace dspk {

/// A kernel's build constants, beside the tuning's.
using Defines = std::map<std::string, std::string>;

/// Two kernel arguments: a buffer, and a `long` count of elements into it. OpenCL 1.2 has no pointer
/// arithmetic on the host.
struct Pointer {
  const cl::Buffer& buffer;
  int64_t offset;
};

Tuning tuning_for(const DeviceInfo& info);

class Device {
 public:
  Device(const DeviceInfo& info, const Tuning& tuning, bool profiles);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  const DeviceInfo& info() const { return info_; }
  const Tuning& tuning() const { return tuning_; }
  const cl::Context& context() const { return context_; }
  Profile& profile() { return profile_; }
  std::launch transfer_policy() const {
    return tuning_.overlaps ? std::launch::async : std::launch::deferred;
  }
  bool profiles() const { return profiles_; }

  /// `name` in cl/`file`.cl, built with VW set to `vector_width`.
  cl::Kernel kernel(const std::string& file, const std::string& name, int vector_width,
                    const Defines& defines = {});

  /// Queues `items` work-items, and some more to fill the last group, which the kernel must ignore.
  template <class... Args>
  void launch(cl::Kernel& kernel, int64_t items, const Args&... args) {
    cl_uint index = 0;
    (set_argument(kernel, index, args), ...);
    enqueue(kernel, items);
  }

  cl::Buffer allocate(int64_t bytes, cl_mem_flags flags = CL_MEM_READ_WRITE) const;

  template <class T>
  cl::Buffer upload(const std::vector<T>& values) const {
    if (values.empty()) return allocate(sizeof(T));
    // Without CL_MEM_USE_HOST_PTR, the driver only reads through the pointer.
    return {context_, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, values.size() * sizeof(T),
            const_cast<T*>(values.data())};
  }

  /// Waits for all that is queued. `first` and `count` are in elements.
  template <class T>
  std::vector<T> download(const cl::Buffer& buffer, int64_t count, int64_t first = 0) {
    std::vector<T> values(count);
    if (count > 0)
      queue_.enqueueReadBuffer(buffer, CL_TRUE, first * sizeof(T), count * sizeof(T), values.data());
    return values;
  }

  /// Does not wait: `bytes` must stay until the event that it returns is complete.
  cl::Event write(const cl::Buffer& buffer, std::span<const std::byte> bytes) {
    cl::Event written;
    queue_.enqueueWriteBuffer(buffer, CL_FALSE, 0, bytes.size(), bytes.data(), nullptr, &written);
    return written;
  }
  void fill(const cl::Buffer& buffer, int32_t word, int64_t bytes);

  /// Completes when all that is queued so far has.
  cl::Event marker();

 private:
  template <class T>
  static void set_argument(cl::Kernel& kernel, cl_uint& index, const T& value) {
    kernel.setArg(index++, value);
  }
  static void set_argument(cl::Kernel& kernel, cl_uint& index, const Pointer& pointer) {
    kernel.setArg(index++, pointer.buffer);
    kernel.setArg(index++, pointer.offset);
  }
  void enqueue(const cl::Kernel& kernel, int64_t items);
  cl::Event* profiled() { return profiles_ ? profile_.next_event() : nullptr; }

  DeviceInfo info_;
  Tuning tuning_;
  bool profiles_;
  cl::Context context_;
  cl::CommandQueue queue_;
  Programs programs_;
  Profile profile_;
};

/// A buffer that grows to the largest size asked of it. Growing loses its content.
class Scratch {
 public:
  const cl::Buffer& at_least(const Device& device, int64_t bytes) {
    if (bytes > bytes_) {
      buffer_ = cl::Buffer();
      buffer_ = device.allocate(bytes);
      bytes_ = bytes;
    }
    return buffer_;
  }

  /// For a size that varies from chunk to chunk: a GPU takes long to make or free a buffer.
  const cl::Buffer& with_room_for(const Device& device, int64_t bytes) {
    return at_least(device, bytes < bytes_ ? bytes : bytes + bytes / 2 + 1);
  }

 private:
  cl::Buffer buffer_;
  int64_t bytes_ = 0;
};

/// Sends short lists to the device, again and again, without waiting for it.
class Mailbox {
 public:
  Mailbox() = default;
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;
  ~Mailbox() { wait(); }

  template <class T>
  const cl::Buffer& holding(Device& device, const std::vector<T>& values) {
    wait();
    const auto bytes = std::as_bytes(std::span(values));
    bytes_.assign(bytes.begin(), bytes.end());
    const cl::Buffer& buffer = scratch_.with_room_for(device, std::ssize(bytes));
    if (!bytes.empty()) written_ = device.write(buffer, bytes_);
    return buffer;
  }

 private:
  void wait() {
    if (written_() != nullptr) clWaitForEvents(1, &written_());
  }

  Scratch scratch_;
  std::vector<std::byte> bytes_;
  cl::Event written_;
};

/// One `int` that kernels update atomically.
class Counter {
 public:
  const cl::Buffer& reset(Device& device, int32_t value) {
    const cl::Buffer& buffer = scratch_.at_least(device, sizeof(value));
    device.fill(buffer, value, sizeof(value));
    return buffer;
  }
  int32_t read(Device& device) {
    return device.download<int32_t>(scratch_.at_least(device, sizeof(int32_t)), 1)[0];
  }

 private:
  Scratch scratch_;
};

}  // namespace dspk
