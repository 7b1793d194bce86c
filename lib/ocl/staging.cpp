#include "ocl/staging.h"

namespace dspk {

Staging::Staging(const Device& device, int64_t bytes)
    : queue_(device.context(), device.info().handle), size_(bytes), buffer_(device.allocate(bytes)) {
  if (device.tuning().shares_memory) return;
  pinned_ = device.allocate(bytes, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR);
  pinned_bytes_ = static_cast<std::byte*>(
      queue_.enqueueMapBuffer(pinned_, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes));
}

Staging::~Staging() {
  if (pinned_bytes_ != nullptr)
    clEnqueueUnmapMemObject(queue_(), pinned_(), pinned_bytes_, 0, nullptr, nullptr);
  clFinish(queue_());
}

void Staging::fill(int64_t bytes, const Access& write) {
  if (pinned_bytes_ == nullptr) return in_place(bytes, CL_MAP_WRITE_INVALIDATE_REGION, write);
  write({pinned_bytes_, static_cast<size_t>(bytes)});
  queue_.enqueueWriteBuffer(buffer_, CL_FALSE, 0, bytes, pinned_bytes_);
  queue_.finish();  // Even a blocking write may return before another queue sees the bytes.
}

void Staging::drain(int64_t bytes, const Access& read) {
  if (pinned_bytes_ == nullptr) return in_place(bytes, CL_MAP_READ, read);
  queue_.enqueueReadBuffer(buffer_, CL_TRUE, 0, bytes, pinned_bytes_);
  read({pinned_bytes_, static_cast<size_t>(bytes)});
}

void Staging::in_place(int64_t bytes, cl_map_flags flags, const Access& access) {
  const auto unmap = [this](void* mapped) {
    clEnqueueUnmapMemObject(queue_(), buffer_(), mapped, 0, nullptr, nullptr);
  };
  {
    const std::unique_ptr<void, decltype(unmap)> mapped(
        queue_.enqueueMapBuffer(buffer_, CL_TRUE, flags, 0, bytes), unmap);
    access({static_cast<std::byte*>(mapped.get()), static_cast<size_t>(bytes)});
  }
  queue_.finish();
}

StagingRing::Slot& StagingRing::claim(const Device& device, int64_t turn, int64_t bytes) {
  Slot& slot = (*this)[turn];
  slot.wait();
  if (!slot.staging || slot.staging->size() < bytes) {
    // Pinning memory is slow, so a buffer that proved too small gets room to spare.
    const int64_t size = slot.staging ? bytes + bytes / 4 : bytes;
    slot.staging.reset();
    slot.staging = std::make_unique<Staging>(device, size);
  }
  return slot;
}

void Outbox::send(Device& device, int64_t bytes, const std::function<void(const cl::Buffer&)>& enqueue,
                  Staging::Access write) {
  StagingRing::Slot& slot = ring_.claim(device, turn_++, bytes);
  enqueue(slot.staging->buffer());
  std::promise<void> written;
  std::future<void> earlier = std::exchange(last_written_, written.get_future());
  slot.task =
      std::async(device.transfer_policy(),
                 [staging = slot.staging.get(), filled = device.marker(), bytes, write = std::move(write),
                  earlier = std::move(earlier), written = std::move(written)]() mutable {
                   // A failure breaks the promise, and so keeps all that follow from writing.
                   std::promise<void> own = std::move(written);
                   filled.wait();
                   staging->drain(bytes, [&](std::span<std::byte> drained) {
                     if (earlier.valid()) earlier.get();
                     write(drained);
                   });
                   own.set_value();
                 });
}

}  // namespace dspk
