#pragma once

#include <map>
#include <string>

#include "ocl/devices.h"

namespace dspk {

/// Builds the embedded kernel files, and keeps the results in memory and in the user's cache folder.
class Programs {
 public:
  Programs(cl::Context context, DeviceInfo device)
      : context_(std::move(context)), device_(std::move(device)) {}

  /// cl/`file`.cl, after cl/common.cl, with the compiler's `options`.
  const cl::Program& get(const std::string& file, const std::string& options);

 private:
  cl::Program compile(const std::string& file, const std::string& source, const std::string& options);

  cl::Context context_;
  DeviceInfo device_;
  std::map<std::string, cl::Program> built_;
  bool announced_ = false;
};

}  // namespace dspk
