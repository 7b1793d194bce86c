// Finding and choosing an OpenCL device.
#pragma once

#include <CL/opencl.hpp>
#include <string>
#include <vector>

namespace dspk {

struct DeviceInfo {
  cl::Device handle;
  std::string name;
  std::string platform;
  std::string driver;
  std::string type;  ///< "gpu", "cpu" or "other".
  int compute_units = 0;
  int64_t memory_bytes = 0;
};

/// Sets how many threads a CPU device computes with. Only has effect before the first OpenCL call.
void limit_cpu_threads(int threads);

/// Every device that can build kernels. Fails, saying what to install, if there is none.
std::vector<DeviceInfo> list_devices();

/// The index that `choice` means: "gpu", "cpu", an index, or empty for a GPU if there is one that the job may
/// use.
size_t choose_device(const std::vector<DeviceInfo>& devices, const std::string& choice);

}  // namespace dspk
