#pragma once

#include "io/recording.h"
#include "stages/stage.h"

namespace dspk {

struct DamageRule {
  double share;              ///< Of the channels, that counts as many.
  double jump;               ///< In units of the noise.
  int margin;                ///< Samples added to either side of what is found.
  int least_clean;           ///< Fewer samples than this between two stretches of damage are damage too.
  std::vector<Range> given;  ///< Ascending, and apart.
};

/// Finds clipping, gaps, non-finite samples and artefacts in raw signal, and adds them to the damage that is
/// known.
class DamageFinder : public Sink {
 public:
  DamageFinder(Stream stream, const RecordingInfo& recording, DamageRule rule);

  std::string summary() const override;
  Range needs(Range out) const override;
  Edge edge() const override { return Edge::nearest; }
  std::optional<int64_t> damage_reach() const override { return rule_.least_clean; }
  void prepare(Device& device, Fit& fit) override;
  void run(Device& device, const Work& work) override;

  /// Each channel's usual level, once prepared.
  const std::vector<float>& rest() const { return rest_; }
  /// `name` in cl/blank.cl.
  cl::Kernel kernel(Device& device, const std::string& name, int vector_width) const;

 private:
  Range searched(Range out) const;
  std::vector<Range> shown_by(const std::vector<uint8_t>& signs, int64_t first) const;

  const RecordingInfo& recording_;
  DamageRule rule_;
  int lag_;
  int least_clipped_;  ///< Rows. A very large spike may be clipped for fewer.
  int least_stuck_;
  int many_;  ///< Channels.
  std::vector<float> rest_;
  std::vector<int> lost_;  ///< Channels that are too often damaged, and become zero.
  int width_ = 0;
  cl_int2 enough_{};
  cl::Kernel find_signs_, silence_;
  cl::Buffer limits_, watched_, lost_buffer_;
  Scratch signs_;
};

}  // namespace dspk
