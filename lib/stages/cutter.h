#pragma once

#include <array>

#include "dsp/neighbours.h"
#include "stages/block.h"

namespace dspk {

/// Cuts snippets out of a signal, as float [snippets][samples][reach].
class Cutter {
 public:
  /// A snippet's first row, counted from some sample, and which of the `lists` names its channels.
  using Start = std::array<int32_t, 2>;

  Cutter(Device& device, const Neighbours& lists)
      : reach_(widest(lists)),
        kernel_(device.kernel("waveforms", "cut", 1)),
        lists_(device.upload(padded(lists, reach_, -1))) {}

  void cut(Device& device, const Block& in, int64_t origin, const std::vector<Start>& starts, int samples,
           const cl::Buffer& out) {
    device.launch(kernel_, std::ssize(starts) * samples, in.at(origin), in.shape.stride,
                  starts_.holding(device, starts), static_cast<int>(starts.size()), samples, lists_, reach_,
                  out);
  }

 private:
  int reach_;
  cl::Kernel kernel_;
  cl::Buffer lists_;
  Mailbox starts_;
};

}  // namespace dspk
