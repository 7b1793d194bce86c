#pragma once

#include "stages/stage.h"

namespace dspk {

/// out[t] = sum over k of taps[k] * in[t - lead + k]. The base of `fir`, `phase_shift` and the matched
/// filter.
class Correlation : public Stage {
 public:
  Correlation(Stream stream, int length, int lead, Edge edge)
      : Stage(std::move(stream)), length_(length), lead_(lead), edge_(edge) {}

  std::string summary() const override { return fmt::format("{} taps", length_); }
  Range needs(Range out) const final { return {out.begin - lead_, out.end - lead_ + length_ - 1}; }
  Edge edge() const final { return edge_; }
  void prepare(Device& device, Fit& fit) final;
  void run(Device& device, const Work& work) final;

 protected:
  int length() const { return length_; }
  int lead() const { return lead_; }
  /// One list of length() taps for all channels, or one for each.
  virtual std::vector<std::vector<double>> taps(Device& device, Fit& fit) = 0;

 private:
  int length_;
  int lead_;
  Edge edge_;
  cl::Kernel kernel_;
  cl::Buffer taps_;
};

}  // namespace dspk
