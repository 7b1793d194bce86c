#include "stages/polyphase.h"

namespace dspk {
namespace {

constexpr int kOutputs = 4;  // Sums in flight in a work-item; more would run out of address registers.

}  // namespace

Polyphase::Polyphase(Ratio ratio, std::vector<double> taps, int64_t centre)
    : ratio_(ratio),
      taps_(std::move(taps)),
      centre_(centre),
      count_(static_cast<int>(ceil_div(std::ssize(taps_), ratio.up))) {}

void Polyphase::prepare(Device& device, const Shape& shape) {
  // A row for each phase, with the tap for the oldest sample first.
  std::vector<float> table(ratio_.up * count_);
  for (int64_t k = 0; k < std::ssize(taps_); ++k) {
    table[k % ratio_.up * count_ + count_ - 1 - k / ratio_.up] = static_cast<float>(taps_[k]);
  }
  table_ = device.upload(table);
  kernel_ =
      device.kernel("resample", "resample", shape.vector_width, {{"OUTPUTS", std::to_string(kOutputs)}});
}

void Polyphase::run(Device& device, const Block& in, const Block& out, Range range) {
  const Shape& shape = out.shape;
  device.launch(kernel_, shape.items(range.size(), kOutputs), in.at(needs(range).begin), out.at(range.begin),
                static_cast<int>(range.size()), shape.width, shape.stride, table_, count_,
                static_cast<int>(ratio_.up), static_cast<int>(ratio_.down),
                static_cast<int>((centre_ + range.begin * ratio_.down) % ratio_.up));
}

}  // namespace dspk
