// What a job may use of a shared machine.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace dspk {

struct ControlGroup {
  std::optional<double> cores;
  std::optional<int64_t> memory_bytes;
};

/// The tightest limits of this process's control groups and their parents, in version 1 or 2. /proc and /sys
/// are looked for under `root`.
ControlGroup control_group(const std::filesystem::path& root = "/");

/// By the affinity mask, the control group's quota and Slurm's allotment.
int allowed_cores();

/// Whether this is a Slurm job that was given no GPU. Unless the cluster hides the node's GPUs from it, it
/// could still take one that is another job's.
bool is_job_without_gpu();

}  // namespace dspk
