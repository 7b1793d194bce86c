#include "base/allowance.h"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <thread>
#include <vector>

#include "base/text.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

/// The file's first two words, as far as they are numbers. For no limit it has "max", -1 or nearly 2^63.
std::vector<double> limits_in(const fs::path& file) {
  std::vector<double> numbers;
  std::ifstream words(file);
  for (double number = 0; numbers.size() < 2 && words >> number && number > 0 && number < 0x1p62;)
    numbers.push_back(number);
  return numbers;
}

template <class T>
void tighten(std::optional<T>& limit, double value) {
  limit = std::min(limit.value_or(static_cast<T>(value)), static_cast<T>(value));
}

void add_limits(const fs::path& group, ControlGroup& limits) {
  for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
    for (const double bytes : limits_in(group / name)) tighten(limits.memory_bytes, bytes);
  }
  std::vector<double> quota_and_period;
  for (const char* name : {"cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"}) {
    for (const double microseconds : limits_in(group / name)) quota_and_period.push_back(microseconds);
  }
  if (quota_and_period.size() == 2) tighten(limits.cores, quota_and_period[0] / quota_and_period[1]);
}

}  // namespace

ControlGroup control_group(const fs::path& root) {
  ControlGroup limits;
  std::ifstream lines(root / "proc/self/cgroup");
  // Each is "number:controllers:path", with no controllers in version 2. In a container only the path's end
  // is mounted, so the limits may lie at the top.
  for (std::string number, controllers, path; std::getline(lines, number, ':') &&
                                              std::getline(lines, controllers, ':') &&
                                              std::getline(lines, path);) {
    fs::path group = root / "sys/fs/cgroup" / controllers;
    add_limits(group, limits);
    for (const fs::path& level : fs::path(path).relative_path()) add_limits(group /= level, limits);
  }
  return limits;
}

int allowed_cores() {
  cpu_set_t mask;
  const int cores = sched_getaffinity(0, sizeof(mask), &mask) == 0
                        ? CPU_COUNT(&mask)
                        : static_cast<int>(std::thread::hardware_concurrency());
  // Not every cluster binds its jobs to their cores.
  const char* of_slurm = std::getenv("SLURM_CPUS_ON_NODE");
  const double allowed = std::min(control_group().cores.value_or(cores),
                                  parse_number(of_slurm != nullptr ? of_slurm : "").value_or(cores));
  return static_cast<int>(std::clamp(std::ceil(allowed), 1.0, static_cast<double>(cores)));
}

bool is_job_without_gpu() {
  const auto is_set = [](const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr && *value != 0;
  };
  const auto signs = {"SLURM_JOB_GPUS",       "SLURM_STEP_GPUS",      "SLURM_GPUS_ON_NODE",
                      "SLURM_SHARDS_ON_NODE", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                      "GPU_DEVICE_ORDINAL",   "ZE_AFFINITY_MASK"};
  return is_set("SLURM_JOB_ID") && std::none_of(signs.begin(), signs.end(), is_set);
}

}  // namespace dspk
