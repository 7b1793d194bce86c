#include "stages/correlation.h"
#include "stages/steps.h"

namespace dspk {
namespace {

class Fir : public Correlation {
 public:
  Fir(Stream stream, const std::vector<double>& taps, Edge edge)
      : Correlation(std::move(stream), static_cast<int>(taps.size()), static_cast<int>(taps.size() / 2),
                    edge),
        reversed_(taps.rbegin(), taps.rend()) {}

 private:
  std::vector<std::vector<double>> taps(Device& /*device*/, Fit& /*fit*/) override { return {reversed_}; }

  std::vector<double> reversed_;
};

void add(Settings& settings, Chain& chain) {
  const auto taps = settings.get<std::vector<double>>("taps");
  Stream stream = chain.stream();
  stream.attenuate(taps);
  chain.append(std::make_unique<Fir>(std::move(stream), taps, settings.get<Edge>("edge")));
}

}  // namespace

Step fir_step() {
  return {
      "fir",
      "A centred convolution, as SciPy's `convolve` with `mode=\"same\"`.",
      {required("taps", type::list(type::number(-1e6, 1e6), 1, 16384), "The impulse response."), edge_key()},
      add};
}

}  // namespace dspk
