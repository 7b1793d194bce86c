// The few temporal components that describe a spike on one channel. The sizes are those of cl/templates.cl.
#pragma once

#include "dsp/prototype.h"
namespace dspk {

inline constexpr int kComponents = 8;
inline constexpr int kPatchRows = 32;
inline constexpr int kPatchLead = 12;     ///< Rows of a described patch before its point.
inline constexpr int kMostQuarters = 16;  ///< That a template may lie from a point.

struct Components {
  int reach = 0;               ///< Samples that a waveform has to either side.
  std::vector<float> filters;  ///< [kPatchRows][kComponents]. Of noise, they make values of unit variance.
  std::vector<float>
      shapes;  ///< [4][kComponents][span()]: their waveforms, delayed by each quarter of a sample.
  std::vector<float>
      advances;  ///< [2 * kMostQuarters + 1][kComponents][kComponents]: moves them back in time.

  /// With room for a patch beyond each end.
  int span() const { return 2 * (reach + kPatchRows); }
};

/// The components in which `spikes`, which have 2 * reach + 1 samples and are of like size, stand out most
/// from the `background`. They look at `length` samples, up to kPatchRows.
Components learn_components(const Snippets& spikes, const Snippets& background, int length);

}  // namespace dspk
