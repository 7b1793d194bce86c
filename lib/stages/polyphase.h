#pragma once

#include "dsp/fir.h"
#include "stages/block.h"

namespace dspk {

/// out[m] = sum over k of taps[k] * u[centre + m * down - k], where u is the input with up - 1 zeros after
/// each sample.
class Polyphase {
 public:
  Polyphase(Ratio ratio, std::vector<double> taps, int64_t centre);

  /// Every `step`th sample from `phase` on.
  static Polyphase picking(int64_t step, int64_t phase) { return {{1, step}, {1}, phase}; }

  Ratio ratio() const { return ratio_; }
  int taps_per_output() const { return count_; }
  Range needs(Range out) const { return {newest(out.begin) - (count_ - 1), newest(out.end - 1) + 1}; }

  void prepare(Device& device, const Shape& shape);
  void run(Device& device, const Block& in, const Block& out, Range range);

 private:
  int64_t newest(int64_t sample) const { return (centre_ + sample * ratio_.down) / ratio_.up; }

  Ratio ratio_;
  std::vector<double> taps_;
  int64_t centre_;
  int count_;
  int outputs_ = 1;  ///< Of a work-item.
  int padding_ = 0;
  Shape lines_;
  cl::Kernel kernel_;
  cl::Buffer table_;
};

}  // namespace dspk
