// A small recording with known spikes, for trying the tool and for its tests.
#pragma once

#include <cstdint>
#include <filesystem>

namespace dspk {

struct Simulation {
  int channels = 64;
  double seconds = 10;
  unsigned seed = 1;
};

/// Writes rec.bin, rec.json, config.json, true_times.npy and true_channels.npy into `folder`, and returns the
/// number of spikes. Fails if one of those files exists.
int64_t simulate(const std::filesystem::path& folder, const Simulation& simulation);

}  // namespace dspk
