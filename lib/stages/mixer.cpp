#include "stages/mixer.h"

namespace dspk {

Neighbours neighbours_by_vector(const Neighbours& neighbours, const Shape& shape) {
  Neighbours unions(shape.width / shape.vector_width);
  for (int channel = 0; channel < shape.channels; ++channel) {
    std::vector<int>& merged = unions[channel / shape.vector_width];
    const std::vector<int> before = std::exchange(merged, {});
    std::set_union(before.begin(), before.end(), neighbours[channel].begin(), neighbours[channel].end(),
                   std::back_inserter(merged));
  }
  return unions;
}

Mixer::Mixer(Device& device, const Neighbours& neighbours, const std::vector<Weights>& sets,
             const std::vector<float>& bias, Sign sign)
    : outputs_(sets.size() == 1 ? device.tuning().rows : device.tuning().sums / 2) {
  const Shape shape(static_cast<int>(neighbours.size()), device.tuning());
  const size_t lanes = shape.vector_width;
  std::vector<int> starts = {0};
  std::vector<int> sources;
  for (const std::vector<int>& list : neighbours_by_vector(neighbours, shape)) {
    sources.insert(sources.end(), list.begin(), list.end());
    starts.push_back(static_cast<int>(sources.size()));
  }
  std::vector<float> weights(sources.size() * sets.size() * lanes);
  for (size_t channel = 0; channel < neighbours.size(); ++channel) {
    size_t entry = starts[channel / lanes];
    for (size_t i = 0; i < neighbours[channel].size(); ++i) {
      while (sources[entry] != neighbours[channel][i]) ++entry;
      for (size_t set = 0; set < sets.size(); ++set) {
        weights[(entry * sets.size() + set) * lanes + channel % lanes] = sets[set][channel][i];
      }
    }
  }
  starts_ = device.upload(starts);
  sources_ = device.upload(sources);
  weights_ = device.upload(weights);
  bias_ = device.upload(shape.padded(bias));
  kernel_ = device.kernel("mix", "mix_channels", shape.vector_width,
                          {{"SETS", std::to_string(sets.size())},
                           {"OUTPUTS", std::to_string(outputs_)},
                           {"SIGN", std::to_string(static_cast<int>(sign))}});
}

void Mixer::run(Device& device, const Block& in, const Block& out, Range range) {
  const Shape& shape = out.shape;
  device.launch(kernel_, shape.items(range.size(), outputs_), in.at(range.begin), out.at(range.begin),
                static_cast<int>(range.size()), shape.width, shape.stride, starts_, sources_, weights_,
                bias_);
}

}  // namespace dspk
