// How much each stage does at a time, and the memory that follows.
#pragma once

#include <optional>

#include "stages/chain.h"

namespace dspk {

struct ChunkPlan {
  struct Rows {
    int64_t step;      ///< The most that the node produces at a time.
    int64_t batch;     ///< The least, but for the last of its work.
    int64_t capacity;  ///< Of its window; 0 if it makes no signal.
  };
  std::vector<Rows> nodes;
  int64_t bytes = 0;  ///< Of all buffers.
};

struct MemoryLimits {
  std::optional<int64_t> of_user;
  std::optional<int64_t> of_job;  ///< Its control group's, which does not count a GPU's own memory.
};

/// Chunks of `chunk_s`, or of the tuning's size, made smaller where memory demands it. Fails if the smallest
/// need more than a limit, or than the device has.
ChunkPlan plan_chunks(const Chain& chain, const DeviceInfo& device, const Tuning& tuning,
                      std::optional<double> chunk_s, MemoryLimits limits);

}  // namespace dspk
