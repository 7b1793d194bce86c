#include <cmath>

#include "stages/correlation.h"
#include "stages/steps.h"

namespace dspk {
namespace {

class PhaseShift : public Correlation {
 public:
  /// `reach` is the span of samples, relative to its output, that any channel needs.
  PhaseShift(Stream stream, std::vector<double> delays, Range reach)
      : Correlation(std::move(stream), static_cast<int>(reach.size()), static_cast<int>(-reach.begin),
                    Edge::odd),
        delays_(std::move(delays)) {}

 private:
  std::vector<std::vector<double>> taps(Device& /*device*/, Fit& /*fit*/) override {
    std::vector<std::vector<double>> lists;
    for (const double delay : delays_) lists.push_back(delay_taps(delay, -lead(), length()));
    return lists;
  }

  std::vector<double> delays_;
};

void add(Settings& settings, Chain& chain) {
  Stream stream = chain.stream();
  // A channel that was sampled late shows each event early, so it is delayed by as much.
  std::vector<double> delays;
  for (Channel& channel : stream.channels) delays.push_back(std::exchange(channel.sample_shift, 0));
  const auto [least, most] = std::minmax_element(delays.begin(), delays.end());
  if (*least == 0 && *most == 0) {
    chain.warnings.note("step {} is skipped: there are no sample_shifts to undo", chain.step);
    return;
  }
  if (std::max(-*least, *most) > 4096)
    settings.unsuited("op").fail("the shifts are too long here; put it before resample");
  const Range reach{std::llround(std::floor(-*most)) + 1 - kDelayReach,
                    std::llround(std::ceil(-*least)) + kDelayReach};
  chain.append(std::make_unique<PhaseShift>(std::move(stream), std::move(delays), reach.with({0, 1})));
}

}  // namespace

Step phase_shift_step() {
  return {"phase_shift",
          "Undoes `sample_shifts` with a 16-tap windowed sinc, so that all channels share one clock.",
          {},
          add};
}

}  // namespace dspk
