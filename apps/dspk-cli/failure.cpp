#include "failure.h"

#include <CL/opencl.hpp>
#include <filesystem>

namespace dspk {

Failure explain(const std::exception& error) {
  const std::string out_of_memory = "out of memory; lower --max-memory or --chunk-s";
  if (const auto* own = dynamic_cast<const Error*>(&error)) return {own->blame(), own->what()};
  if (const auto* opencl = dynamic_cast<const cl::Error*>(&error)) {
    const cl_int code = opencl->err();

    if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY ||
        code == CL_OUT_OF_RESOURCES)
      return {Blame::recording,
              fmt::format("the device is {} (OpenCL error {} in {})", out_of_memory, code, opencl->what())};
    return {Blame::device, fmt::format("the device failed in {} with OpenCL error {}", opencl->what(), code)};
  }
  if (const auto* file = dynamic_cast<const std::filesystem::filesystem_error*>(&error)) {
    return {Blame::recording, fmt::format("{}: {}", file->path1().string(), file->code().message())};
  }
  return {Blame::recording,
          dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? out_of_memory : error.what()};
}

}  // namespace dspk
