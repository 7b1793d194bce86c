#include <numeric>

#include "stages/damage_finder.h"
#include "stages/gather.h"
#include "stages/steps.h"

namespace dspk {
namespace {

constexpr double kLeastCleanMs = 8;  // Within less, the filters' ringing would hide any spike.
constexpr double kAnchorMs = 0.3;  // A bridge that began at one noisy sample would make a step of its noise.
constexpr double kFadeMs = 10;

class Bridge : public Stage {
 public:
  explicit Bridge(const DamageFinder& finder)
      : Stage(finder.stream()),
        finder_(finder),
        anchor_(std::max(1, stream().samples_in(kAnchorMs))),
        fade_(std::max(2, stream().samples_in(kFadeMs))) {}

  bool is_in_place() const override { return true; }
  std::string summary() const override { return "draws lines over the damage"; }
  Range needs(Range out) const override { return out.widened(fade_ + anchor_); }
  // Far enough to stay behind all that the finder has yet to read, or it would take the bridges for damage.
  std::optional<int64_t> damage_reach() const override {
    return std::max<int64_t>(fade_, -finder_.needs({0, 1}).begin);
  }

  void prepare(Device& device, Fit& /*fit*/) override {
    const Shape layout = shape(device.tuning());
    kernel_ = finder_.kernel(device, "bridge", layout.vector_width);
    rest_ = device.upload(layout.padded(finder_.rest()));
  }

  void run(Device& device, const Work& work) override {
    const Shape& shape = work.out.shape;
    for (Range damage : work.damage) {
      const Range rows = damage.within(work.range);
      if (rows.empty()) continue;
      // At the stream's ends there is nothing to lead to.
      if (damage.begin == 0) damage.begin -= fade_;
      if (damage.end == stream().samples) damage.end += fade_;
      const cl_int2 ends{
          {static_cast<int>(damage.begin - rows.begin), static_cast<int>(damage.end - rows.begin)}};
      device.launch(kernel_, shape.items(rows.size(), device.tuning().rows), work.out.at(rows.begin),
                    static_cast<int>(rows.size()), shape.width, shape.stride, ends, anchor_, fade_, rest_);
    }
  }

 private:
  const DamageFinder& finder_;
  int anchor_;
  int fade_;
  cl::Kernel kernel_;
  cl::Buffer rest_;
};

std::vector<Range> given_intervals(const Settings& settings, const Chain& chain) {
  const Stream& stream = chain.stream();
  std::vector<Range> ranges;
  for (const Json& interval : settings.find<Json>("intervals_s").value_or(Json::array())) {
    const double start_s = interval[0];
    const double end_s = interval[1];
    if (end_s <= start_s)
      (settings.wrong("intervals_s") / ranges.size()).fail("ends at {}, which is not after its start", end_s);
    const int64_t first = std::llround(start_s * stream.rate_hz);
    if (first >= chain.recording.samples.value_or(INT64_MAX))
      chain.warnings.add(
          "step {}: some of intervals_s lie past the recording's end; they are in seconds, not samples",
          chain.step);
    ranges.push_back(Range{first, std::max<int64_t>(first + 1, std::llround(end_s * stream.rate_hz))}.shifted(
        -stream.clock.first));
  }
  return merged(ranges);
}

void add(Settings& settings, Chain& chain) {
  if (chain.is_shared) {
    // Bridges are drawn in place, and others need the signal without them.
    std::vector<int> all(chain.stream().size());
    std::iota(all.begin(), all.end(), 0);
    chain.append(gather(chain.stream(), all), "copy");
  } else {
    chain.reading.refuses_non_finite = false;
  }
  const Stream& stream = chain.stream();
  DamageRule rule{.share = settings.get<double>("share"),
                  .jump = settings.get<double>("threshold"),
                  .margin = std::max(1, stream.samples_in(settings.get<double>("margin_ms"))),
                  .least_clean = std::max(1, stream.samples_in(kLeastCleanMs)),
                  .given = given_intervals(settings, chain)};
  auto finder = std::make_unique<DamageFinder>(stream, chain.recording, std::move(rule));
  auto bridge = std::make_unique<Bridge>(*finder);
  chain.learns_from(stream);
  chain.line.damage = chain.attach(std::move(finder), "find", chain.line.signal);
  chain.append(std::move(bridge), "bridge");
  chain.line.raw = chain.line.signal;
}

}  // namespace

Step blank_step() {
  return {
      "blank",
      "Goes first. Finds clipping, gaps, non-finite samples and artefacts, lists them in `blanked.npy`, and "
      "bridges them so "
      "that filters do not ring. They stay out of every fit, and `detect` passes over them.",
      {{"threshold", type::positive(1e9),
        "An artefact is a jump of this many times the noise within 0.2 ms, on many channels.", 12},
       {"share", type::positive(1), "The share of the channels that counts as many.", 0.25},
       {"margin_ms", type::number(0, 1000), "Time that is also blanked to either side of what is found.", 1},
       {"intervals_s", type::list(type::list(type::number(0, 1e9), 2, 2), 0, 1'000'000),
        "Known damage, as `[start, end]` in seconds from the file's start."}},
      add};
}

}  // namespace dspk
