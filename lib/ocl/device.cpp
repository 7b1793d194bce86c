#include "ocl/device.h"

#include <sys/mman.h>

#include <cstdlib>

#include "base/error.h"
#include "base/range.h"
#include "base/text.h"

namespace dspk {
namespace {

constexpr int64_t kHugePage = 2 << 20;

// A kernel that walks down a column would otherwise meet a new page every few rows.
cl::Buffer on_huge_pages(const cl::Context& context, cl_mem_flags flags, int64_t bytes) {
  const auto size = static_cast<size_t>(round_up(bytes, kHugePage));
  std::unique_ptr<void, decltype(&std::free)> memory(std::aligned_alloc(kHugePage, size), &std::free);
  if (!memory) throw std::bad_alloc();
  madvise(memory.get(), size, MADV_HUGEPAGE);  // Only a hint.
  cl::Buffer buffer(context, flags | CL_MEM_USE_HOST_PTR, static_cast<size_t>(bytes), memory.get());
  buffer.setDestructorCallback([](cl_mem /*buffer*/, void* owned) { std::free(owned); }, memory.release());
  return buffer;
}

}  // namespace

Tuning tuning_for(const DeviceInfo& info) {
  if (info.type != "cpu") return Tuning::gpu();
  const bool is_wide = info.handle.getInfo<CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT>() >= 16;
  return Tuning::cpu(is_wide ? 16 : 8, info.compute_units);
}

Device::Device(const DeviceInfo& info, const Tuning& tuning, bool profiles)
    : info_(info),
      tuning_(tuning),
      profiles_(profiles),
      context_(info.handle),
      queue_(context_, info.handle, profiles ? CL_QUEUE_PROFILING_ENABLE : 0),
      programs_(context_, info) {}

// A driver's threads may not outlive the program while they still have work.
Device::~Device() { clFinish(queue_()); }

cl::Kernel Device::kernel(const std::string& file, const std::string& name, int vector_width,
                          const Defines& defines) {
  // Denormals are far below any signal, and a decaying filter that reaches them is many times slower.
  std::string options = fmt::format(
      "-cl-std=CL1.2 -cl-denorms-are-zero -w -DVW={} -DROWS={} -DGROUP_SIZE={} -DLONG_GROUP_SIZE={}",
      vector_width, tuning_.rows, tuning_.group_size, tuning_.long_group_size);
  for (const auto& [macro, value] : defines) options += fmt::format(" -D{}={}", macro, value);
  return {programs_.get(file, options), name.c_str()};
}

void Device::enqueue(const cl::Kernel& kernel, int64_t items) {
  if (items == 0) return;
  const size_t group = kernel.getWorkGroupInfo<CL_KERNEL_COMPILE_WORK_GROUP_SIZE>(info_.handle)[0];
  queue_.enqueueNDRangeKernel(kernel, cl::NullRange,
                              cl::NDRange(round_up(items, static_cast<int64_t>(group))), cl::NDRange(group),
                              nullptr, profiled());
}

cl::Buffer Device::allocate(int64_t bytes, cl_mem_flags flags) const {
  const auto most = static_cast<int64_t>(info_.handle.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>());
  if (bytes > most) {
    throw Error(
        Blame::recording,
        "a buffer of {} is needed, but {} allows {}; lower --chunk-s, or resample before a very slow filter",
        size_text(static_cast<double>(bytes)), info_.name, size_text(static_cast<double>(most)));
  }
  if (tuning_.shares_memory && bytes >= kHugePage / 2) return on_huge_pages(context_, flags, bytes);
  return {context_, flags, static_cast<size_t>(bytes)};
}

void Device::fill(const cl::Buffer& buffer, int32_t word, int64_t bytes) {
  queue_.enqueueFillBuffer(buffer, word, 0, bytes);
}

cl::Event Device::marker() {
  cl::Event event;
  queue_.enqueueMarkerWithWaitList(nullptr, &event);
  queue_.flush();
  return event;
}

}  // namespace dspk
