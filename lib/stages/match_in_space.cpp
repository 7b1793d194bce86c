#include <cmath>

#include "dsp/prototype.h"
#include "stages/matched.h"
#include "stages/noise.h"

namespace dspk {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SpatialFit, noise, sets)

namespace {

// A neighbour's weight is exp(-distance / width).
constexpr std::array kWidthsUm = {10.0, 20.0};
constexpr double kGroupDistanceUm =
    20;  // Between any two channels of a group without geometry, as in a tetrode.

class SpatialSums : public Stage {
 public:
  SpatialSums(Stream stream, const PeakRule& rule, std::shared_ptr<SpatialFit> learned)
      : Stage(std::move(stream)),
        neighbours_(rule.neighbours),
        sign_(rule.sign),
        learned_(std::move(learned)) {}

  std::string summary() const override {
    return fmt::format("{} widths, up to {} channels a sum", kWidthsUm.size(), widest(neighbours_));
  }

  void prepare(Device& device, Fit& fit) override {
    const SpatialFit learned = fit.learned("sums", [&] { return learn(device, fit); });
    mixer_ = std::make_unique<Mixer>(device, neighbours_, learned.sets, std::vector<float>(), sign_);
    if (learned_) *learned_ = learned;
  }

  void run(Device& device, const Work& work) override { mixer_->run(device, work.in, work.out, work.range); }

 private:
  SpatialFit learn(Device& device, Fit& fit) const {
    const std::vector<bool> flat = fit.flat();
    const NoiseSample& sample = fit.sample();
    const NoiseSample summed{Block::allocate(device, sample.block.shape, sample.range.size()), sample.range};
    std::vector<Weights> sets;

    for (const double width_um : kWidthsUm) {
      Weights& weights = sets.emplace_back(falling_weights(width_um, flat));
      Mixer(device, neighbours_, {weights}, {}).run(device, sample.block, summed.block, sample.range);
      const std::vector<float> scales = reciprocals(summed.levels(device));
      for (size_t c = 0; c < weights.size(); ++c) {
        for (float& weight : weights[c]) weight *= scales[c];
      }
    }
    std::vector<float> noise = learned_ ? sample.levels(device) : std::vector<float>();
    for (size_t c = 0; c < noise.size(); ++c) noise[c] *= flat[c] ? 0 : 1;
    return {noise, sets};
  }

  Weights falling_weights(double width_um, const std::vector<bool>& flat) const {
    const std::vector<Site> sites = stream().sites();
    Weights weights;
    for (int c = 0; c < stream().size(); ++c) {
      std::vector<double> row;
      for (const int other : neighbours_[c]) {
        const double distance =
            other == c ? 0 : distance_um(sites[c], sites[other]).value_or(kGroupDistanceUm);
        row.push_back(flat[c] || flat[other] ? 0 : std::exp(-distance / width_um));
      }
      row = with_unit_norm(row);
      weights.emplace_back(row.begin(), row.end());
    }
    return weights;
  }

  Neighbours neighbours_;
  Sign sign_;
  std::shared_ptr<SpatialFit> learned_;
  std::unique_ptr<Mixer> mixer_;
};

}  // namespace

std::unique_ptr<Stage> match_in_space(const Stream& stream, const PeakRule& rule,
                                      std::shared_ptr<SpatialFit> learned) {
  return std::make_unique<SpatialSums>(stream, rule, std::move(learned));
}

}  // namespace dspk
