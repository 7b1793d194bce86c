#include "stages/steps.h"

#include <set>

#include "base/text.h"

namespace dspk {
namespace {

const std::vector<Step>& all_steps() {
  static const std::vector<Step> steps = {
      gather_step(),      filter_step(),    notch_step(),  fir_step(),    resample_step(),  downsample_step(),
      phase_shift_step(), reference_step(), whiten_step(), detect_step(), waveforms_step(), save_step(),
  };
  return steps;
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

void check_order(const Json& steps, const Place& place) {
  const auto ops_among = [&](size_t begin, size_t end) {
    std::set<std::string> ops;
    for (size_t i = begin; i < end; ++i) ops.insert(steps[i]["op"].get<std::string>());
    return ops;
  };
  std::set<std::string> saved_names;
  for (size_t i = 0; i < steps.size(); ++i) {
    const std::string op = steps[i]["op"];
    const std::set<std::string> before = ops_among(0, i);
    if ((op == "detect" || op == "waveforms") && before.contains(op))
      (place / i).fail("a chain has only one {}", op);
    if (op == "waveforms" && !before.contains("detect"))
      (place / i).fail("waveforms needs a detect step before it");
    if (op == "save" && !saved_names.insert(folded(steps[i]["name"].get<std::string>())).second) {
      (place / i / "name").fail("an earlier save has this name; give each its own");
    }
  }
  for (size_t i = 0; i < steps.size(); ++i) {
    const std::string op = steps[i]["op"];
    const std::set<std::string> from_here = ops_among(i, steps.size());
    const bool reaches_waveforms = from_here.contains("waveforms") && !ops_among(0, i + 1).contains("whiten");
    if (op != "waveforms" && !from_here.contains("save") && !from_here.contains("detect") &&
        !reaches_waveforms) {
      (place / i).fail("nothing uses what {} makes; put it before a detect or a save step, or remove it", op);
    }
  }
}

void add_steps(Json& steps, const Place& place, Chain& chain) {
  for (size_t i = 0; i < steps.size(); ++i) {
    Settings settings(steps[i], place / i);
    const auto op = settings.get<std::string>("op");
    chain.step = fmt::format("{} {}", i, op);
    std::find_if(all_steps().begin(), all_steps().end(), [&](const Step& step) {
      return step.op == op;
    })->add(settings, chain);
  }
}

}  // namespace dspk
