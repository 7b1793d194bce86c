#include "stages/correlation.h"

namespace dspk {

void Correlation::prepare(Device& device, Fit& fit) {
  const std::vector<std::vector<double>> lists = taps(device, fit);
  const Shape layout = shape(device.tuning());
  const bool per_channel = lists.size() > 1;
  const size_t width = per_channel ? layout.width : 1;
  std::vector<float> table(length_ * width);
  for (size_t channel = 0; channel < lists.size(); ++channel) {
    for (int k = 0; k < length_; ++k) table[k * width + channel] = static_cast<float>(lists[channel][k]);
  }
  taps_ = device.upload(table);
  kernel_ = device.kernel("fir", "correlate", device.tuning().vector_width,
                          {{"PART", std::to_string(layout.vector_width)},
                           {"OUTPUTS", std::to_string(device.tuning().sums)},
                           {"PER_CHANNEL", per_channel ? "1" : "0"}});
}

void Correlation::run(Device& device, const Work& work) {
  const Shape& shape = work.out.shape;
  device.launch(kernel_,
                shape.items(work.rows(), int64_t{device.tuning().sums} * shape.folds(device.tuning())),
                work.in.at(work.range.begin - lead_), work.out.at(work.range.begin), work.rows(), shape.width,
                shape.stride, taps_, length_);
}

}  // namespace dspk
