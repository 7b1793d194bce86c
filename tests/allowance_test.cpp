#include "base/allowance.h"

#include <fstream>

#include "harness.h"

namespace dspk::testing {
namespace {

ControlGroup limits_with(const std::map<std::string, std::string>& files) {
  const TemporaryFolder root;
  for (const auto& [name, content] : files) {
    std::filesystem::create_directories((root.path / name).parent_path());
    std::ofstream(root.path / name) << content << '\n';
  }
  return control_group(root.path);
}

TEST_CASE("the tightest limit of a version 2 control group and its parents counts") {
  const ControlGroup limits = limits_with({{"proc/self/cgroup", "0::/job:7/step/task"},
                                           {"sys/fs/cgroup/job:7/memory.max", "4294967296"},
                                           {"sys/fs/cgroup/job:7/cpu.max", "800000 100000"},
                                           {"sys/fs/cgroup/job:7/step/memory.max", "8589934592"},
                                           {"sys/fs/cgroup/job:7/step/cpu.max", "150000 100000"},
                                           {"sys/fs/cgroup/job:7/step/task/memory.max", "max"},
                                           {"sys/fs/cgroup/job:7/step/task/cpu.max", "max 100000"},
                                           {"sys/fs/cgroup/other/memory.max", "1000"}});
  CHECK(limits.memory_bytes == int64_t{4} << 30);
  CHECK(limits.cores == 1.5);
}

TEST_CASE("version 1 limits are found, also where a container mounts only its own group") {
  const ControlGroup limits =
      limits_with({{"proc/self/cgroup", "4:memory:/slurm/job\n2:cpu,cpuacct:/docker/abc\n0::/"},
                   {"sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712"},
                   {"sys/fs/cgroup/memory/slurm/job/memory.limit_in_bytes", "536870912"},
                   {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "200000"},
                   {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000"}});
  CHECK(limits.memory_bytes == 512 << 20);
  CHECK(limits.cores == 2);
}

TEST_CASE("a control group without limits gives none") {
  const ControlGroup limits =
      limits_with({{"proc/self/cgroup", "4:memory:/\n2:cpu:/"},
                   {"sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712"},
                   {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1"},
                   {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000"}});
  CHECK(!limits.memory_bytes);
  CHECK(!limits.cores);
  CHECK(!limits_with({}).cores);
}

}  // namespace
}  // namespace dspk::testing
