#include "stages/sample_writer.h"

#include "stages/excerpts.h"

namespace dspk {
namespace {

float largest_value(const Excerpts& excerpts) {
  float largest = 0;
  for (const std::vector<float>& channel : excerpts.channels) {
    for (const float value : channel) largest = std::max(largest, std::abs(value));
  }
  return largest;
}

}  // namespace

void SampleWriter::prepare_packer(Device& device, Fit& fit, int vector_width) {
  packer_ = std::make_unique<Packer>(device, storage_, vector_width);
  if (!storage_.is_guessed) return;
  const float largest =
      fit.learned("largest_uv", [&] { return largest_value(take_excerpts(device, fit, stream())); });
  if (largest == 0 || largest >= 4 * storage_.gain_uv) return;
  throw Error(Blame::recording,
              "{} would be rounded to almost nothing, since the signal reaches only about {:.2g} µV. If the "
              "input is in "
              "other units, give input.gain_uv; else give the step a gain_uv",
              file_, largest);
}

}  // namespace dspk
