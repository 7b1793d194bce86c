#include "stages/polyphase.h"

namespace dspk {

Polyphase::Polyphase(Ratio ratio, std::vector<double> taps, int64_t centre)
    : ratio_(ratio),
      taps_(std::move(taps)),
      centre_(centre),
      count_(static_cast<int>(ceil_div(std::ssize(taps_), ratio.up))) {}

void Polyphase::prepare(Device& device, const Shape& shape) {
  // A work-item walks far down its columns, so on a CPU it takes whole cache lines.
  Tuning tuning = device.tuning();
  if (tuning.vector_width > 1) tuning.vector_width = 16;
  lines_ = Shape(shape.channels, tuning);
  // Where outputs share few of their input rows, there is nothing to gain from taking several at once.
  outputs_ = count_ * ratio_.up >= 4 * ratio_.down ? 6 : 1;
  padding_ = static_cast<int>(ceil_div((outputs_ - 1) * ratio_.down, ratio_.up));
  // A row for each phase, with the tap for the oldest sample first.
  std::vector<float> table(ratio_.up * (padding_ + count_) + padding_);
  for (int64_t k = 0; k < std::ssize(taps_); ++k)
    table[(k % ratio_.up + 1) * (padding_ + count_) - 1 - k / ratio_.up] = static_cast<float>(taps_[k]);
  table_ = device.upload(table);
  kernel_ =
      device.kernel("resample", "resample", lines_.vector_width, {{"OUTPUTS", std::to_string(outputs_)}});
}

void Polyphase::run(Device& device, const Block& in, const Block& out, Range range) {
  const Shape& shape = lines_;
  device.launch(kernel_, shape.items(range.size(), outputs_), in.at(needs(range).begin), out.at(range.begin),
                static_cast<int>(range.size()), shape.width, shape.stride, table_, count_, padding_,
                static_cast<int>(ratio_.up), static_cast<int>(ratio_.down),
                static_cast<int>((centre_ + range.begin * ratio_.down) % ratio_.up));
}

}  // namespace dspk
