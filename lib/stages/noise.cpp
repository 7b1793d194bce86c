#include "stages/noise.h"

namespace dspk {

int64_t NoiseSample::most_rows(const Shape& shape) {
  return std::clamp<int64_t>(8'000'000 / shape.stride, 8192, 65536);
}

NoiseSampler::NoiseSampler(Device& device, const Shape& shape, int64_t samples)
    : picker_(Polyphase::picking(ceil_div(samples, NoiseSample::most_rows(shape)), 0)),
      sample_{Block::allocate(device, shape, ceil_div(samples, picker_.ratio().down))} {
  picker_.prepare(device, shape);
}

void NoiseSampler::add(Device& device, Block block, Range range) {
  block.first += seen_ - range.begin;  // Numbers the rows as if the pieces were joined.
  seen_ += range.size();
  const int64_t begin = std::exchange(sample_.range.end, ceil_div(seen_, picker_.ratio().down));
  picker_.run(device, block, sample_.block, {begin, sample_.range.end});
}

std::vector<float> NoiseSample::levels(Device& device) const {
  const Shape& shape = block.shape;
  cl::Kernel kernel = device.kernel("noise", "median_magnitude", shape.vector_width);
  const cl::Buffer medians = device.allocate(shape.bytes(1));
  device.launch(kernel, shape.items(1, 1), block.at(range.begin), static_cast<int>(range.size()), shape.width,
                shape.stride, medians);
  std::vector<float> noise = device.download<float>(medians, shape.channels);
  for (float& level : noise) level /= 0.6745F;
  return noise;
}

std::vector<float> reciprocals(std::vector<float> noise) {
  constexpr float kLeast = 1e-20F;  // Only the tail of a filter's ringing is this small.
  for (float& level : noise) level = level > kLeast ? 1 / level : 0;
  return noise;
}

}  // namespace dspk
