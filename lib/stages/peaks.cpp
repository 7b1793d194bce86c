#include "stages/peaks.h"

#include "stages/noise.h"

namespace dspk {
namespace {

// From a quarter to a whole period of its high-pass away, a filter leaves lobes that score this share of a
// spike.
constexpr float kEchoShare = 0.04F;
constexpr float kLeastEchoing = 15;  // A weaker spike's lobes vanish in the noise.

class Peaks : public Sink {
 public:
  Peaks(const Stream& stream, PeakRule rule, bool is_matched)
      : Sink(stream),
        rule_(std::move(rule)),
        is_matched_(is_matched),
        echo_reach_(is_matched ? stream.samples_in(stream.ringing_ms) : 0) {}

  std::string summary() const override {
    return fmt::format("above {} times the noise, the largest within {} samples on up to {} channels",
                       rule_.threshold, rule_.exclusion, widest(rule_.neighbours));
  }
  Range needs(Range out) const override {
    return out.widened(rule_.exclusion + stream().samples_in(stream().ringing_ms));
  }
  std::optional<int64_t> damage_reach() const override { return stream().damage_reach(); }

  void prepare(Device& device, Fit& fit) override {
    const std::vector<float> noise = is_matched_ ? std::vector<float>(stream().size(), 1) : fit.noise();
    finder_ = std::make_unique<PeakFinder>(device, stream(), rule_, reciprocals(noise));
  }

  void run(Device& device, const Work& work) override {
    const Range searched = work.range.widened(echo_reach_).within({0, stream().samples});
    const std::vector<Point> peaks = finder_->find(device, work.in, searched);
    std::vector<Point> echoing;
    std::copy_if(peaks.begin(), peaks.end(), std::back_inserter(echoing),
                 [](const Point& peak) { return std::abs(peak.value) >= kLeastEchoing; });
    std::span<const Point> in_reach = echoing;
    for (const Point& peak : peaks) {
      while (!in_reach.empty() && in_reach.front().row < peak.row - echo_reach_)
        in_reach = in_reach.subspan(1);
      const int64_t sample = searched.begin + peak.row;
      if (!work.range.contains(sample) || (echo_reach_ > 0 && is_echo(peak, in_reach))) continue;
      if (!is_credible(stream(), work.damage, sample, peak.value, rule_.threshold)) continue;
      work.found.push_back({sample, stream().channels[peak.channel].column, peak.value});
    }
  }

 private:
  /// Whether the peak passes the threshold only on the lobe of a much larger one nearby.
  bool is_echo(const Point& peak, std::span<const Point> echoing) const {
    const std::vector<int>& near = rule_.neighbours[peak.channel];
    for (const Point& other : echoing) {
      if (other.row > peak.row + echo_reach_) break;
      // One comparison that rules out most, and that the processor can foresee.
      if (static_cast<unsigned>(other.channel - near.front()) >
          static_cast<unsigned>(near.back() - near.front()))
        continue;
      if (is_echo_of(std::abs(other.value), std::abs(peak.value), std::abs(other.row - peak.row), echo_reach_,
                     rule_.threshold) &&
          std::binary_search(near.begin(), near.end(), other.channel)) {
        return true;
      }
    }
    return false;
  }

  PeakRule rule_;
  bool is_matched_;
  int echo_reach_;
  std::unique_ptr<PeakFinder> finder_;
};

}  // namespace

bool is_echo_of(float larger, float score, int distance, int ringing, double threshold) {
  return larger >= kLeastEchoing && larger > 2 * score && distance >= ringing / 4 &&
         score - kEchoShare * larger < threshold;
}

bool is_credible(const Stream& stream, const std::vector<Range>& damage, int64_t sample, float score,
                 double threshold) {
  if (!damage.empty()) {
    const Range near = Range{sample, sample + 1}.widened(stream.damage_reach());
    const auto next = first_past(damage, near.begin);
    if (next != damage.end() && next->begin < near.end) return false;
  }
  // A filter's odd extension turns the noise of the very last sample into a step. In simulations that raises
  // the noise up to 2.7 times, and fades in a quarter period.
  const auto distance = static_cast<double>(std::min(sample, stream.samples - 1 - sample));
  const double span = stream.ringing_ms / 4 * stream.rate_hz / 1000;
  return distance >= span || std::abs(score) >= std::min(threshold, 5.0) * (2.75 - 1.75 * distance / span);
}

std::unique_ptr<Stage> find_peaks(const Stream& stream, const PeakRule& rule, bool is_matched) {
  return std::make_unique<Peaks>(stream, rule, is_matched);
}

}  // namespace dspk
