#include "stages/order.h"

#include <set>

#include "base/text.h"
#include "config/config.h"

namespace dspk {
namespace {

using Ops = std::multiset<std::string>;

/// Of the steps from `first` on, and of their branches.
Ops ops_from(const Json& steps, size_t first) {
  Ops ops;
  for (size_t i = first; i < steps.size(); ++i) {
    ops.insert(steps[i]["op"].get<std::string>());
    if (steps[i].contains("chain")) ops.merge(ops_from(steps[i]["chain"], 0));
  }
  return ops;
}

bool leaves_signal_as_it_is(const std::string& op) {
  return op == "save" || op == "branch" || op == "edges" || op == "detect" || op == "waveforms";
}

class Order {
 public:
  /// `before` has the steps that lead to these.
  void check(const Json& steps, const Place& place, Ops before) {
    for (size_t i = 0; i < steps.size(); ++i) {
      const std::string op = steps[i]["op"];
      check_step(steps[i], place / i, before);
      if (op == "branch") check(steps[i]["chain"], place / i / "chain", before);
      before.insert(op);
      const Ops later = ops_from(steps, i + 1);
      const bool reaches_waveforms = later.contains("waveforms") && !before.contains("whiten");
      if (!unused_ && !leaves_signal_as_it_is(op) && !later.contains("save") && !later.contains("detect") &&
          !reaches_waveforms)
        unused_ = {place / i, op};
    }
  }

  /// Last, since a misplaced step often leaves others unused.
  void check_all_used() const {
    if (unused_)
      unused_->first.fail("nothing uses what {} makes; put it before a detect or a save step, or remove it",
                          unused_->second);
  }

 private:
  void check_step(const Json& step, const Place& place, const Ops& before) {
    const std::string op = step["op"];
    if ((op == "detect" || op == "waveforms" || op == "edges" || op == "blank") && all_.contains(op))
      place.fail("a chain has only one {}", op);
    all_.insert(op);
    if (all_.size() > kMaxSteps)
      place.fail("with its branches, the chain passes the limit of {} steps", kMaxSteps);
    if (op == "waveforms" && !before.contains("detect"))
      place.fail("waveforms needs a detect step before it");
    if (op == "save" && !saved_names_.insert(folded(step["name"].get<std::string>())).second)
      (place / "name").fail("an earlier save has this name; give each its own");
    for (const std::string& earlier : before) {
      if (op == "blank" && earlier != "gather" && (earlier == "detect" || !leaves_signal_as_it_is(earlier)))
        place.fail("blank needs the signal as it was recorded; put it before {}", earlier);
    }
  }

  Ops all_;
  std::set<std::string> saved_names_;
  std::optional<std::pair<Place, std::string>> unused_;
};

}  // namespace

void check_order(const Json& steps, const Place& place) {
  Order order;
  order.check(steps, place, {});
  order.check_all_used();
}

bool uses_signal(const Json& steps) {
  const Ops ops = ops_from(steps, 0);
  return ops.contains("save") || ops.contains("detect");
}

bool finds_spikes(const Json& steps) { return ops_from(steps, 0).contains("detect"); }

bool pipes_traces(const Json& steps) {
  return std::any_of(steps.begin(), steps.end(), [](const Json& step) {
    return step.contains("chain") ? pipes_traces(step["chain"])
                                  : step["op"] == "save" && step["name"] == kStandardStream;
  });
}

bool writes_files(const Json& steps) {
  const Ops ops = ops_from(steps, 0);
  return ops.count("save") > (pipes_traces(steps) ? 1 : 0) || ops.contains("detect") || ops.contains("edges");
}

}  // namespace dspk
