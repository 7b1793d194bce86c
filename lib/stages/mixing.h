#pragma once

#include "stages/mixer.h"
#include "stages/stage.h"

namespace dspk {

/// A stage that makes each channel a weighted sum of others, with weights that are known beforehand.
class Mixing : public Stage {
 public:
  Mixing(Stream stream, Neighbours sources, Weights weights, std::string summary)
      : Stage(std::move(stream)),
        sources_(std::move(sources)),
        weights_(std::move(weights)),
        summary_(std::move(summary)) {}

  std::string summary() const override { return summary_; }
  void prepare(Device& device, Fit& /*fit*/) override {
    mixer_ = std::make_unique<Mixer>(device, sources_, std::vector<Weights>{weights_}, std::vector<float>());
  }
  void run(Device& device, const Work& work) override { mixer_->run(device, work.in, work.out, work.range); }

 private:
  Neighbours sources_;
  Weights weights_;
  std::string summary_;
  std::unique_ptr<Mixer> mixer_;
};

}  // namespace dspk
