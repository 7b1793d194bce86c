#include "dsp/zca.h"
#include "stages/mixer.h"
#include "stages/moments.h"
#include "stages/steps.h"

namespace dspk {
namespace {

struct Whitening {
  Neighbours neighbours;
  Weights weights;
  std::vector<float> bias;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Whitening, neighbours, weights, bias)

class Whiten : public Stage {
 public:
  Whiten(Stream stream, Neighbours neighbours, bool centred)
      : Stage(std::move(stream)), neighbours_(std::move(neighbours)), centred_(centred) {}

  std::string summary() const override { return fmt::format("up to {} channels a sum", widest(neighbours_)); }

  bool is_row_wise() const override { return true; }

  void prepare(Device& device, Fit& fit) override {
    const Whitening learned = fit.learned("whitening", [&] { return learn(device, fit); });
    mixer_ = std::make_unique<Mixer>(device, learned.neighbours, std::vector<Weights>{learned.weights},
                                     learned.bias);
  }

  void run(Device& device, const Work& work) override { mixer_->run(device, work.in, work.out, work.range); }

 private:
  Whitening learn(Device& device, Fit& fit) const {
    if (fit.samples() < int64_t{10} * widest(neighbours_)) {
      fit.warnings().add("whiten learns from only {} samples, which is few for {} channels at a time",
                         fit.samples(), widest(neighbours_));
    }
    const std::vector<bool> flat = fit.flat();
    Moments moments(device, shape(device.tuning()), covariance_pairs(neighbours_));
    fit.visit([&](const Block& block, Range range) { moments.add(device, block, range); });

    // After a reference, a flat channel holds the others' common signal, and must not feed it back.
    std::vector<double> means(flat.size());
    for (int c = 0; c < stream().size(); ++c) means[c] = flat[c] ? 0 : moments.mean(c);
    const auto covariance = [&](int a, int b) { return flat[a] || flat[b] ? 0 : moments.covariance(a, b); };
    const Weights weights = zca(neighbours_, covariance, centred_ ? std::vector<double>() : means);

    std::vector<float> bias(flat.size());
    for (size_t c = 0; centred_ && c < bias.size(); ++c) {
      double sum = 0;
      for (size_t i = 0; i < weights[c].size(); ++i) sum += weights[c][i] * means[neighbours_[c][i]];
      bias[c] = static_cast<float>(-sum);
    }
    return {neighbours_, weights, bias};
  }

  Neighbours neighbours_;
  bool centred_;
  std::unique_ptr<Mixer> mixer_;
};

void add(Settings& settings, Chain& chain) {
  Stream stream = chain.stream();
  stream.is_whitened = true;
  for (Channel& channel : stream.channels) channel.count_uv = 0;
  Neighbours neighbours = chain.neighbours(stream, settings.find<double>("radius_um"));
  chain.learns_from(stream);
  chain.append(
      std::make_unique<Whiten>(std::move(stream), std::move(neighbours), settings.get<bool>("centred")));
}

}  // namespace

Step whiten_step() {
  return {
      "whiten",
      "Removes the correlation between channels and scales each to unit variance (ZCA).",
      {{"radius_um", type::or_null(type::number(0, 1e9)),
        "Each channel is whitened against those this near; with `null`, against all of its group.", 100},
       {"centred", type::boolean(), "Takes each channel's mean off the covariance and the signal.", true}},
      add};
}

}  // namespace dspk
