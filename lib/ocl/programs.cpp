#include "ocl/programs.h"

#include <spdlog/spdlog.h>

#include <filesystem>
#include <fstream>
#include <optional>
#include <random>
#include <sstream>

#include "base/embedded.h"
#include "base/error.h"
#include "base/stop.h"
#include "base/text.h"
#include "ocl/cache_folder.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

// A cache file is a digest and then the binary: drivers may crash on a damaged one.
std::optional<std::vector<unsigned char>> load_binary(const fs::path& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  const std::string bytes = content.str();
  const size_t digest_size = digest("").size();
  if (bytes.size() <= digest_size ||
      !bytes.starts_with(digest(std::string_view(bytes).substr(digest_size)))) {
    return std::nullopt;
  }
  return std::vector<unsigned char>(bytes.begin() + static_cast<std::ptrdiff_t>(digest_size), bytes.end());
}

// The cache only saves time, so failing to write it is no error. Renaming lets jobs share it.
void store_binary(const fs::path& path, const cl::Program& program) {
  const std::vector<unsigned char> binary = program.getInfo<CL_PROGRAM_BINARIES>().at(0);
  const std::string bytes(binary.begin(), binary.end());
  const fs::path draft = fmt::format("{}.{:x}", path.string(), std::random_device()());
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  std::ofstream(draft, std::ios::binary) << digest(bytes) << bytes;
  fs::rename(draft, path, ignored);
}

}  // namespace

const cl::Program& Programs::get(const std::string& file, const std::string& options) {
  const std::string key = file + " " + options;
  if (const auto found = built_.find(key); found != built_.end()) return found->second;
  throw_if_stopped();

  const std::string source =
      fmt::format("{}#line 1\n{}", kernel_files().at("common"), kernel_files().at(file));
  const std::string identity = device_.platform + device_.name + device_.driver + options + source;
  const fs::path& folder = cache_folder();
  const fs::path cached = folder.empty() ? folder : folder / fmt::format("{}-{}.bin", file, digest(identity));
  if (const auto binary = load_binary(cached)) {
    try {
      const cl::Program program(context_, {device_.handle}, {*binary});
      program.build(options.c_str());
      return built_[key] = program;
    } catch (const cl::Error& error) {
      spdlog::debug("the driver refused {} (OpenCL error {})", cached.string(), error.err());
    }
  }
  const cl::Program& program = built_[key] = compile(file, source, options);
  if (!cached.empty()) store_binary(cached, program);
  return program;
}

cl::Program Programs::compile(const std::string& file, const std::string& source,
                              const std::string& options) {
  if (!std::exchange(announced_, true))
    spdlog::info("compiling kernels for {}; later runs reuse them", device_.name);
  spdlog::debug("compiling {}.cl {}", file, options);
  cl::Program program(context_, source);
  try {
    program.build(options.c_str());
  } catch (const cl::Error& error) {
    throw Error(Blame::device, "{} cannot build {}.cl (OpenCL error {}):\n{}", device_.name, file,
                error.err(), program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_.handle));
  }
  return program;
}

}  // namespace dspk
