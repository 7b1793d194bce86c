#include "stages/noise.h"

#include "stages/polyphase.h"

namespace dspk {

int64_t NoiseSample::most_rows(const Shape& shape) {
  return std::clamp<int64_t>(8'000'000 / shape.stride, 8192, 65536);
}

NoiseSample NoiseSample::take(Device& device, Fit& fit, const Shape& shape) {
  const int64_t step = ceil_div(fit.samples(), most_rows(shape));
  NoiseSample sample{Block::allocate(device, shape, ceil_div(fit.samples(), step))};
  Polyphase picker = Polyphase::picking(step, 0);
  picker.prepare(device, shape);
  int64_t seen = 0;
  fit.visit([&](Block block, Range range) {
    block.first += seen - range.begin;  // Numbers the rows as if the pieces were joined.
    seen += range.size();
    const int64_t begin = std::exchange(sample.range.end, ceil_div(seen, step));
    picker.run(device, block, sample.block, {begin, sample.range.end});
  });
  return sample;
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
