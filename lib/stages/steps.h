// The steps that a config's chain may name.
#pragma once

#include "config/schema.h"
#include "stages/chain.h"

namespace dspk {

struct Step {
  std::string op;
  std::string help;
  std::vector<Key> keys;
  /// Checks the settings against the stream at the chain's end, and adds the stages.
  void (*add)(Settings& settings, Chain& chain);
};

Step blank_step();
Step bad_channels_step();
Step gather_step();
Step filter_step();
Step notch_step();
Step fir_step();
Step resample_step();
Step downsample_step();
Step phase_shift_step();
Step reference_step();
Step whiten_step();
Step detect_step();
Step waveforms_step();
Step save_step();
Step edges_step();

/// The schema of one entry of `chain`.
Json step_schema();

void add_steps(const Settings& steps, Chain& chain);

}  // namespace dspk
