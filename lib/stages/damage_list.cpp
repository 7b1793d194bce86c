#include "stages/damage_list.h"

#include "stages/writer.h"

namespace dspk {
namespace {

class DamageList : public Writer {
 public:
  using Writer::Writer;

  std::string summary() const override { return "writes blanked.npy"; }
  std::optional<int64_t> damage_reach() const override { return 1; }

  void open(ResultFolder& folder, int64_t /*samples*/) override {
    tape_ = add_tape(folder, kBlanked, array_of(kInt64, {2}));
  }
  void prepare(Device& /*device*/, Fit& /*fit*/) override {}

  // The reach shows whether a stretch goes on beyond the range. A part may so end in the middle of a row.
  void run(Device& /*device*/, const Work& work) override {
    for (const Range range : work.damage) {
      if (work.range.contains(range.begin)) tape_->append_one(stream().clock.first + range.begin);
      if (work.range.contains(range.end - 1)) tape_->append_one(stream().clock.first + range.end);
    }
  }

 private:
  Tape* tape_ = nullptr;
};

}  // namespace

void add_damage_list(Chain& chain) {
  for (const Node& node : chain.nodes) chain.line.damage = std::max(chain.line.damage, node.damage);
  if (chain.line.damage == kNoNode) return;
  chain.step = "blanked";
  chain.attach(std::make_unique<DamageList>(chain.stream(0)), "", 0);
}

}  // namespace dspk
