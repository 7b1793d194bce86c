#include "pipeline/chunks.h"

#include <cmath>

#include "base/text.h"
#include "stages/noise.h"

namespace dspk {
namespace {

constexpr int64_t kMaxChunkValues = int64_t{1}
                                    << 28;  // So that kernels can count a chunk's values in an int.
constexpr int64_t kSlideRows = 256;   // Room for a window to slide in, and for stages that wait for spikes.
constexpr int64_t kLeastRows = 256;   // Smaller chunks save no memory worth the time.
constexpr int64_t kNoiseSamples = 4;  // That the fit of whiten and detect holds at once.
constexpr int64_t kDriverBytes = 150 << 20;  // PoCL with LLVM loaded, and the program itself.

ChunkPlan plan_for(const Chain& chain, const Tuning& tuning, int64_t chunk, int64_t batch_values) {
  ChunkPlan plan;
  std::vector<int64_t> margins(chain.nodes.size());
  int64_t fit_bytes = 0;
  for (const Node& node : chain.nodes) {
    const Stage& stage = *node.stage;
    const Shape shape(stage.stream().size(), tuning);
    const double slowdown = std::min(1.0, stage.stream().rate_hz / chain.stream(0).rate_hz);
    const int64_t rows = std::min<int64_t>(std::llround(std::ceil(static_cast<double>(chunk) * slowdown)),
                                           kMaxChunkValues / shape.stride);
    const int64_t samples = stage.stream().samples;
    const auto in_whole_tiles = [&](int64_t wanted) {
      return std::min(std::max(stage.tile(), round_down(wanted, stage.tile())),
                      round_up(samples, stage.tile()));
    };
    // A slow filter's tiles are long, and it needs as many of them at once as a quick one to keep a GPU busy.
    const int64_t batch = in_whole_tiles(
        stage.tile() > kTile ? std::min(rows / kTile * stage.tile(), batch_values / shape.stride) : 0);
    const int64_t step = std::max(batch, in_whole_tiles(rows));
    plan.nodes.push_back(
        {step, batch, stage.makes_signal() && !stage.is_in_place() ? std::min(step, samples) : 0});
    plan.bytes += stage.own_bytes(tuning, step);
    if (node.input != kNoNode) {
      margins[node.input] = std::max(margins[node.input], stage.needs({0, std::min(batch, samples)}).size());
    }
    if (chain.lowest_learning_rate_hz) {
      fit_bytes =
          std::max(fit_bytes, kNoiseSamples * shape.bytes(std::min(NoiseSample::most_rows(shape), samples)));
    }
  }
  for (size_t i = plan.nodes.size(); i-- > 0;) {
    if (chain.nodes[i].stage->is_in_place()) margins[chain.nodes[i].input] += margins[i];
    int64_t& capacity = plan.nodes[i].capacity;
    if (capacity == 0) continue;
    // A long margin is copied at each slide, so a small window gets room to slide less often.
    const bool slides_seldom = 4 * margins[i] > capacity && capacity <= 2 * kTile;
    capacity += margins[i] + kSlideRows + (slides_seldom ? 2 * capacity : 0);
    plan.bytes += Shape(chain.nodes[i].stage->stream().size(), tuning).bytes(capacity);
  }
  plan.bytes += fit_bytes;
  return plan;
}

/// Whole tiles, or an even share of one, so that a filter leaves nothing over.
int64_t in_tiles(int64_t rows) {
  return rows > kTile ? round_down(rows, kTile)
                      : static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(rows)));
}

}  // namespace

ChunkPlan plan_chunks(const Chain& chain, const DeviceInfo& device, const Tuning& tuning,
                      std::optional<double> chunk_s, MemoryLimits limits) {
  const Stream& input = chain.stream(0);
  const int stride = Shape::stride_for(input.file_columns);
  int64_t chunk = chunk_s ? std::llround(std::clamp(*chunk_s * input.rate_hz, 1.0, 1e12))
                          : in_tiles(tuning.chunk_values / stride);
  chunk = std::min(chunk, kMaxChunkValues / stride);

  const int64_t of_job = limits.of_job.value_or(INT64_MAX);
  const int64_t limit = std::min(
      {limits.of_user.value_or(INT64_MAX), tuning.shares_memory ? of_job : INT64_MAX, device.memory_bytes});
  // A job that passes its limit is killed, and the files that it writes count too until they are on the disk.
  const int64_t aim = std::min(limit, of_job / 4 * 3);
  const int64_t batch_values = tuning.shares_memory ? 0 : std::min(kMaxChunkValues, limit / 64);
  ChunkPlan plan = plan_for(chain, tuning, chunk, batch_values);
  while (plan.bytes + kDriverBytes > aim && chunk > kLeastRows) {
    chunk = in_tiles(chunk / 2);
    plan = plan_for(chain, tuning, chunk, batch_values);
  }
  if (plan.bytes > limit) {
    throw Error(Blame::recording, "this chain needs buffers of {} on this recording, but {} is {}; {}",
                size_text(static_cast<double>(plan.bytes)),
                limit == limits.of_user ? "--max-memory"
                : limit == of_job       ? "the job's memory limit"
                                        : "the device's memory",
                size_text(static_cast<double>(limit)),
                "allow more, gather fewer channels, or resample before a slow filter");
  }
  if (plan.bytes + kDriverBytes > limit) {
    chain.warnings.add("the buffers fit in {}, but the OpenCL driver needs about {} beside their {}",
                       size_text(static_cast<double>(limit)), size_text(kDriverBytes),
                       size_text(static_cast<double>(plan.bytes)));
  }
  return plan;
}

}  // namespace dspk
