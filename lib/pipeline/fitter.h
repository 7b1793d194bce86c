// The first pass: lets each stage in turn learn from pieces spread over the recording.
#pragma once

#include <map>

#include "pipeline/runner.h"

namespace dspk {

/// The seconds to learn from where the config does not say. Few channels are cheap, and hold few spikes.
double default_fit_seconds(const Chain& chain);

/// About `wanted` samples of a stream, in pieces that are evenly spread; or all of it. `cost` is
/// the number of samples that must be read to produce even one.
std::vector<Range> fit_pieces(int64_t samples, int64_t wanted, int64_t cost);

/// Lays ascending `pieces` of a stream from which `masks` were cut out back onto the whole stream.
std::vector<Range> around(const std::vector<Range>& masks, const std::vector<Range>& pieces);

class Fitter : private Fit {
 public:
  Fitter(Device& device, Chain& chain, Runner& runner, ResultFolder& folder, double seconds)
      : device_(device), chain_(chain), runner_(runner), folder_(folder), seconds_(seconds) {}

  /// Prepares every stage. `on_stage` gets the share of them that is done.
  void prepare_all(const std::function<void(double)>& on_stage);

 private:
  void visit(const std::function<void(const Block&, Range)>& visitor) override { visit(input(), visitor); }
  int64_t samples() const override;
  const std::vector<float>& noise() override;
  std::vector<bool> flat() override;
  File create(const std::string& name) override;
  Warnings& warnings() override { return chain_.warnings; }

  int input() const { return chain_.nodes[current_].input; }
  std::vector<Range> pieces(int node) const;
  void visit(int node, const std::function<void(const Block&, Range)>& visitor);

  Device& device_;
  Chain& chain_;
  Runner& runner_;
  ResultFolder& folder_;
  double seconds_;
  size_t current_ = 0;
  std::map<int, std::vector<float>> noise_by_node_;
  std::vector<bool> flat_columns_;
};

}  // namespace dspk
