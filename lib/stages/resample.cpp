// The steps that change the rate: `resample` and `downsample`.
#include <numeric>

#include "stages/polyphase.h"
#include "stages/steps.h"

namespace dspk {
namespace {

constexpr int kMaxTerm = 65536;
constexpr double kMaxFactor = 1000;  // Beyond it, the sum for one sample is too long for float32.

int64_t resampled_length(int64_t samples, Ratio ratio, int64_t phase) {
  return ceil_div((samples - phase) * ratio.up, ratio.down);
}

class Resample : public Stage {
 public:
  Resample(Stream stream, Polyphase polyphase, Edge edge, int64_t phase = 0)
      : Stage(std::move(stream)), polyphase_(std::move(polyphase)), edge_(edge), phase_(phase) {}

  std::string summary() const override {
    return fmt::format("by {}/{}, {} taps an output", polyphase_.ratio().up, polyphase_.ratio().down,
                       polyphase_.taps_per_output());
  }
  int64_t length_for(int64_t input_samples) const override {
    return resampled_length(input_samples, polyphase_.ratio(), phase_);
  }
  Range needs(Range out) const override { return polyphase_.needs(out); }
  Edge edge() const override { return edge_; }
  void prepare(Device& device, Fit& /*fit*/) override { polyphase_.prepare(device, shape(device.tuning())); }
  void run(Device& device, const Work& work) override {
    polyphase_.run(device, work.in, work.out, work.range);
  }

 private:
  Polyphase polyphase_;
  Edge edge_;
  int64_t phase_;
};

Stream resampled(Stream stream, Ratio ratio, int64_t phase, const Settings& settings) {
  const auto scaled = [&](double value) {
    return value * static_cast<double>(ratio.up) / static_cast<double>(ratio.down);
  };
  const std::optional<Clock> clock = stream.clock.resampled(ratio, phase);
  if (!clock || scaled(stream.rate_hz) > kMaxRateHz || scaled(stream.rate_hz) < kMinRateHz) {
    settings.unsuited("op").fail(
        "the chain's rate changes together are too large or too fine; use fewer or simpler ones");
  }
  stream.clock = *clock;
  stream.samples = resampled_length(stream.samples, ratio, phase);
  stream.rate_hz = scaled(stream.rate_hz);
  for (Channel& channel : stream.channels) channel.sample_shift = scaled(channel.sample_shift);
  return stream;
}

Ratio wanted_ratio(Settings& settings, double rate_hz) {
  const bool has_terms = settings.has("up") || settings.has("down");
  if (has_terms == settings.has("rate_hz"))
    settings.place().fail("resample needs either up and down, or rate_hz");
  const double factor = has_terms ? settings.resolve("up", Json(1)).get<double>() /
                                        settings.resolve("down", Json(1)).get<double>()
                                  : settings.get<double>("rate_hz") / rate_hz;
  if (factor > kMaxFactor || factor < 1 / kMaxFactor) {
    settings.unsuited("op").fail("this changes the rate by more than a factor of {}; use two steps",
                                 kMaxFactor);
  }
  if (!has_terms) return simplest_ratio(factor);
  const auto up = settings.get<int64_t>("up");
  const auto down = settings.get<int64_t>("down");
  return {up / std::gcd(up, down), down / std::gcd(up, down)};
}

void add_resample(Settings& settings, Chain& chain) {
  const Ratio ratio = wanted_ratio(settings, chain.stream().rate_hz);
  if (ratio.up == ratio.down) {
    if (settings.has("taps"))
      settings.unsuited("taps").fail("the rate stays as it is; to filter only, use fir");
    chain.warnings.note("step {} is skipped: the rate stays as it is", chain.step);
    return;
  }
  std::vector<double> taps =
      settings.has("taps") ? settings.get<std::vector<double>>("taps") : resampling_taps(ratio);
  Stream stream = resampled(chain.stream(), ratio, 0, settings);
  stream.attenuate(taps);
  for (double& tap : taps) tap *= static_cast<double>(ratio.up);
  const int64_t centre = (std::ssize(taps) - 1) / 2;
  chain.append(std::make_unique<Resample>(std::move(stream), Polyphase(ratio, std::move(taps), centre),
                                          settings.get<Edge>("edge")));
}

void add_downsample(Settings& settings, Chain& chain) {
  const auto step = settings.get<int64_t>("step");
  const auto phase = settings.get<int64_t>("phase");
  if (phase >= step) settings.wrong("phase").fail("{} is not below step ({})", phase, step);
  if (phase >= chain.stream().samples)
    settings.unsuited("phase").fail("the recording ends before sample {}", phase);
  chain.append(std::make_unique<Resample>(resampled(chain.stream(), {1, step}, phase, settings),
                                          Polyphase::picking(step, phase), Edge::zeros, phase));
}

}  // namespace

Step resample_step() {
  return {
      "resample",
      "Changes the rate without aliasing, as SciPy's `resample_poly`: output m lies at input m × down / up.",
      {{"up", type::integer(1, kMaxTerm), "Multiplies the rate; 1 if only `down` is given."},
       {"down", type::integer(1, kMaxTerm), "Divides the rate; 1 if only `up` is given."},
       {"rate_hz", type::positive(1e7), "In place of `up` and `down`: takes the simplest ratio within 1e-4."},
       {"taps", type::list(type::number(-1e6, 1e6), 1, kMaxTerm),
        "A low-pass at the rate × `up`, as `resample_poly`'s `window`. By default its Kaiser design."},
       edge_key()},
      add_resample};
}

Step downsample_step() {
  return {"downsample",
          "Keeps every `step`th sample, with no filter.",
          {required("step", type::integer(1, kMaxTerm), "The distance between the samples kept."),
           {"phase", type::integer(0, kMaxTerm - 1), "The first sample kept; below `step`.", 0}},
          add_downsample};
}

}  // namespace dspk
