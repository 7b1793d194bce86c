#include "ocl/devices.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "base/allowance.h"
#include "base/error.h"
#include "base/text.h"
#include "ocl/cache_folder.h"

namespace dspk {
namespace {

std::string type_name(cl_device_type type) {
  if ((type & CL_DEVICE_TYPE_GPU) != 0) return "gpu";
  return (type & CL_DEVICE_TYPE_CPU) != 0 ? "cpu" : "other";
}

std::vector<cl::Platform> platforms() {
  // Or PoCL would compile each kernel again at its first launch, and again for a larger grid, and gain
  // nothing.
  setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);
  // PoCL lists no device unless it has a folder to write in.
  if (!cache_folder().empty()) setenv("POCL_CACHE_DIR", (cache_folder() / "pocl").c_str(), 0);
  std::vector<cl::Platform> found;
  try {
    cl::Platform::get(&found);
  } catch (const cl::Error& error) {
    if (error.err() != CL_PLATFORM_NOT_FOUND_KHR) throw;
  }
  return found;
}

}  // namespace

void limit_cpu_threads(int threads) {
  // Every PoCL release reads this name; the newer ones that it also has do not override it.
  setenv("POCL_MAX_PTHREAD_COUNT", std::to_string(threads).c_str(), 1);
}

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> devices;
  for (const cl::Platform& platform : platforms()) {
    std::vector<cl::Device> handles;
    try {
      platform.getDevices(CL_DEVICE_TYPE_ALL, &handles);
    } catch (const cl::Error&) {
      continue;  // A driver without its hardware must not hide the others.
    }
    for (const cl::Device& handle : handles) {
      if (handle.getInfo<CL_DEVICE_AVAILABLE>() == 0 || handle.getInfo<CL_DEVICE_COMPILER_AVAILABLE>() == 0)
        continue;
      devices.push_back({.handle = handle,
                         .name = handle.getInfo<CL_DEVICE_NAME>(),
                         .platform = platform.getInfo<CL_PLATFORM_NAME>(),
                         .driver = handle.getInfo<CL_DRIVER_VERSION>(),
                         .type = type_name(handle.getInfo<CL_DEVICE_TYPE>()),
                         .compute_units = static_cast<int>(handle.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()),
                         .memory_bytes = static_cast<int64_t>(handle.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>())});
    }
  }
  if (devices.empty()) {
    throw Error(
        Blame::device,
        "no OpenCL platform with a device was found. To run on the CPU, install PoCL (Debian, Ubuntu: sudo "
        "apt install pocl-opencl-icd). To run on a GPU, install its maker's OpenCL driver");
  }
  return devices;
}

size_t choose_device(const std::vector<DeviceInfo>& devices, const std::string& choice) {
  const std::string word = folded(choice);
  if (word.empty() || word == "gpu" || word == "cpu") {
    const bool spares_gpus = word.empty() && is_job_without_gpu();
    const std::string type = spares_gpus ? "cpu" : word.empty() ? "gpu" : word;
    const auto found = std::find_if(devices.begin(), devices.end(),
                                    [&](const DeviceInfo& device) { return device.type == type; });
    if (found != devices.end()) return found - devices.begin();
    if (word.empty() && (!spares_gpus || devices[0].type != "gpu")) return 0;
    if (spares_gpus)
      throw Error(Blame::device,
                  "Slurm gave this job no GPU, and there is no OpenCL cpu; ask for a GPU, or install PoCL");
    throw Error(Blame::device, "--device {0}: there is no OpenCL {0}; `dspk-cli devices` lists what there is",
                word);
  }
  size_t index = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), index);
  if (error != std::errc() || end != word.data() + word.size()) {
    throw Error(Blame::config, "--device {}: expected gpu, cpu or an index from `dspk-cli devices`", choice);
  }
  if (index >= devices.size()) {
    throw Error(Blame::device, "--device {}: the last device is {}; see `dspk-cli devices`", index,
                devices.size() - 1);
  }
  return index;
}

}  // namespace dspk
