#include "stages/steps.h"

namespace dspk {
namespace {

void add_line(Settings steps, const std::string& prefix, Chain& chain);

void add_branch(Settings& settings, Chain& chain) {
  const Line trunk = chain.line;
  chain.is_shared = true;
  add_line(settings["chain"], chain.step.substr(0, chain.step.find(' ')) + ".", chain);
  chain.line = trunk;
}

Step branch_step() {
  return {"branch",
          "Feeds the signal at this point to a side chain, such as one for LFP. The steps after it get that "
          "signal unchanged.",
          {required("chain", type::same_as("/properties/chain"), "The side chain's steps.")},
          add_branch};
}

const std::vector<Step>& all_steps() {
  static const std::vector<Step> steps = {
      blank_step(),       bad_channels_step(), gather_step(),   filter_step(),
      notch_step(),       fir_step(),          resample_step(), downsample_step(),
      phase_shift_step(), reference_step(),    whiten_step(),   detect_step(),
      waveforms_step(),   save_step(),         branch_step(),   edges_step(),
  };
  return steps;
}

void add_line(Settings steps, const std::string& prefix, Chain& chain) {
  for (size_t i = 0; i < steps.size(); ++i) {
    Settings settings = steps[i];
    const auto op = settings.get<std::string>("op");
    chain.step = fmt::format("{}{} {}", prefix, i, op);
    std::find_if(all_steps().begin(), all_steps().end(), [&](const Step& step) {
      return step.op == op;
    })->add(settings, chain);
  }
}

}  // namespace

Json step_schema() {
  std::vector<Json> schemas;
  for (const Step& step : all_steps()) {
    std::vector<Key> keys = step.keys;
    keys.insert(keys.begin(), required("op", type::choice({step.op}), step.help));
    schemas.push_back(type::object(keys));
  }
  return type::one_of(schemas);
}

void add_steps(const Settings& steps, Chain& chain) { add_line(steps, "", chain); }

}  // namespace dspk
