// The commands. Each returns its exit code, or throws.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pipeline/job.h"
#include "simulate/simulate.h"

namespace dspk {

struct RunArguments {
  std::string config;
  std::vector<std::string> recordings;
  std::optional<std::string> output;
  std::vector<std::string> overrides;
  std::string device;
  std::optional<std::string> list;
  std::optional<Slice> shard;
  bool dry_run = false;
  bool profile = false;
  RunOptions options;
};

struct MergeArguments {
  std::vector<std::string> parts;
  std::string output;
  bool force = false;
};

struct InfoArguments {
  std::vector<std::string> recordings;
  std::vector<std::string> overrides;
  bool as_json = false;
};

int run_command(const RunArguments& arguments);
int merge_command(const MergeArguments& arguments);
int info_command(const InfoArguments& arguments);
int presets_command(const std::string& name);
int schema_command();
int devices_command();
int simulate_command(const std::string& folder, const Simulation& simulation);

}  // namespace dspk
