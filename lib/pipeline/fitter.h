// The first pass: lets each stage in turn learn from pieces spread over the recording.
#pragma once

#include <map>

#include "pipeline/runner.h"
#include "stages/noise.h"

namespace dspk {

/// The seconds to learn from where the config does not say. Few channels are cheap, and hold few spikes.
double default_fit_seconds(const Chain& chain);

/// About `wanted` samples of a stream, in pieces that are evenly spread; or all of it. `cost` is
/// the number of samples that must be read to produce even one.
std::vector<Range> fit_pieces(int64_t samples, int64_t wanted, int64_t cost);

class Fitter : private Fit {
 public:
  /// Adds to `lessons` those that it lacks.
  Fitter(Device& device, Chain& chain, Runner& runner, nlohmann::json& lessons, double seconds, int threads)
      : device_(device),
        chain_(chain),
        runner_(runner),
        lessons_(lessons),
        seconds_(seconds),
        threads_(threads) {}

  /// Prepares the stages up to `last_node`. `on_stage` gets the share of the chain that is done.
  void prepare(int last_node, const std::function<void(double)>& on_stage);

 private:
  struct Pieces {
    std::vector<Range> runs;
    std::vector<Range> used;  ///< The parts of them that are far enough from damage.
  };

  void visit(const std::function<void(const Block&, Range)>& visitor) override;
  void visit_peaks(double factor, const PeakVisitor& visitor) override {
    visit(input(), chain_.nodes[current_].spike_input, factor, visitor);
  }
  int threads() const override { return threads_; }
  int64_t samples() override { return total_size(pieces(input(), 1).used); }
  const NoiseSample& sample() override;
  std::vector<float> noise() override;
  std::vector<bool> flat() override;
  const nlohmann::json& lesson(const std::string& name,
                               const std::function<nlohmann::json()>& learn) override;
  Warnings& warnings() override { return chain_.warnings; }

  int input() const { return chain_.nodes[current_].input; }
  /// Noise and flatness are filed under the node whose signal they describe, so that its readers share them.
  const nlohmann::json& lesson_of(int node, const std::string& name,
                                  const std::function<nlohmann::json()>& learn);
  int64_t wanted(int node) const;
  std::vector<Range> spread(int node, int64_t samples) const;
  std::vector<Range> undamaged(int node, Range piece);
  const Pieces& pieces(int node, double factor);
  void visit(int node, int peaks, double factor, const PeakVisitor& visitor);
  void visit_and_sample(const std::function<void(const Block&, Range)>& visitor);
  std::vector<float> noise_levels();
  std::vector<bool> flat_columns(int node);
  void visit(int node, const std::function<void(const Block&, Range)>& visitor);

  Device& device_;
  Chain& chain_;
  Runner& runner_;
  nlohmann::json& lessons_;
  double seconds_;
  int threads_;
  int current_ = 0;
  std::map<int, NoiseSample> sample_by_node_;

  std::map<std::pair<int, int64_t>, Pieces> pieces_by_node_;     ///< And by the samples wanted.
  std::map<std::array<int64_t, 3>, std::vector<Range>> damage_;  ///< By finder, and the range searched.
};

}  // namespace dspk
