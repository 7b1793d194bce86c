#include "stages/steps.h"

namespace dspk {
namespace {

class Reference : public Stage {
 public:
  Reference(Stream stream, std::string method) : Stage(std::move(stream)), method_(std::move(method)) {}

  std::string summary() const override { return fmt::format("{} of all channels", method_); }

  void prepare(Device& device, Fit& /*fit*/) override {
    kernel_ = device.kernel("reference", "reference", 1, {{"METHOD", method_}});
  }

  void run(Device& device, const Work& work) override {
    device.launch(kernel_, work.rows(), work.in.at(work.range.begin), work.out.at(work.range.begin),
                  work.rows(), work.out.shape.channels, work.out.shape.stride);
  }

 private:
  std::string method_;
  cl::Kernel kernel_;
};

void add(Settings& settings, Chain& chain) {
  constexpr int kFewChannels = 32;
  if (chain.stream().size() < kFewChannels) {
    chain.warnings.add(
        "step {}: a reference over only {} channels also cancels part of any spike that they share",
        chain.step, chain.stream().size());
  }
  chain.append(std::make_unique<Reference>(chain.stream(), settings.get<std::string>("method")));
}

}  // namespace

Step reference_step() {
  return {"reference",
          "Subtracts from each sample what all channels have in common at that time.",
          {{"method", type::choice({"median", "mean"}), "The median is exact, as NumPy's.", "median"}},
          add};
}

}  // namespace dspk
