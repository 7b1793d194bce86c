#include "stages/damage_list.h"

#include "io/npy.h"

namespace dspk {
namespace {

class DamageList : public Sink {
 public:
  using Sink::Sink;

  std::string summary() const override { return "writes blanked.npy"; }
  std::optional<int64_t> damage_reach() const override { return 1; }

  void open(ResultFolder& folder) override {
    file_ = std::make_unique<NpyWriter>(folder.create("blanked.npy"), kInt64, std::vector<int64_t>{2});
  }
  void prepare(Device& /*device*/, Fit& /*fit*/) override {}

  // The reach shows whether a stretch goes on beyond the range.
  void run(Device& /*device*/, const Work& work) override {
    for (const Range range : work.damage) {
      if (work.range.contains(range.begin)) file_->append_one(stream().clock.first + range.begin);
      if (work.range.contains(range.end - 1)) file_->append_one(stream().clock.first + range.end);
      stretches_ += work.range.contains(range.begin) ? 1 : 0;
      samples_ += range.within(work.range).size();
    }
  }

  void finish(Json& run, Warnings& warnings) override {
    constexpr double kWorryingPercent = 1;
    file_->finish();
    run["blanked"] = {{"stretches", stretches_}, {"samples", samples_}};
    const double percent = 100.0 * static_cast<double>(samples_) / static_cast<double>(stream().samples);
    const std::string text =
        fmt::format("{:.3g}% of the recording is blanked: {:.4g} s, in {} of blanked.npy", percent,
                    static_cast<double>(samples_) / stream().rate_hz,
                    stretches_ == 1 ? "the one row" : fmt::format("the {} rows", stretches_));
    if (percent >= kWorryingPercent) {
      warnings.add("{}", text);
    } else if (samples_ > 0) {
      warnings.note("{}", text);
    }
  }

 private:
  std::unique_ptr<NpyWriter> file_;
  int64_t stretches_ = 0;
  int64_t samples_ = 0;
};

}  // namespace

void add_damage_list(Chain& chain) {
  for (const Node& node : chain.nodes) chain.line.damage = std::max(chain.line.damage, node.damage);
  if (chain.line.damage == kNoNode) return;
  chain.step = "blanked";
  chain.attach(std::make_unique<DamageList>(chain.stream(0)), "", 0);
}

}  // namespace dspk
