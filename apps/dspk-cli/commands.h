// The commands. Each returns its exit code, or throws.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "simulate/simulate.h"

namespace dspk {

struct RunArguments {
  std::string config;
  std::vector<std::string> recordings;
  std::optional<std::string> output;
  std::vector<std::string> overrides;
  std::string device;
  std::optional<int> threads;
  std::optional<double> chunk_s;
  std::optional<int64_t> max_memory;
  bool dry_run = false;
  bool profile = false;
  bool force = false;
};

int run_command(const RunArguments& arguments);
int info_command(const std::vector<std::string>& recordings, const std::vector<std::string>& overrides,
                 bool as_json);
int presets_command(const std::string& name);
int schema_command();
int devices_command();
int simulate_command(const std::string& folder, const Simulation& simulation);

}  // namespace dspk
