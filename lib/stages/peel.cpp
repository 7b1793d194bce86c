#include "stages/learned.h"
#include "stages/peaks.h"
#include "stages/peeler.h"

namespace dspk {
namespace {

class Peel : public Sink {
 public:
  Peel(const Stream& stream, const PeakRule& rule, std::shared_ptr<const SpatialFit> spatial,
       std::shared_ptr<TemplateFit> templates)
      : Sink(stream),
        rule_(rule),
        peeler_(stream, rule),
        channel_of_(stream.channel_of_column()),
        spatial_(std::move(spatial)),
        templates_(std::move(templates)) {}

  std::string summary() const override {
    return fmt::format("learns templates, and keeps scores above {}", rule_.threshold);
  }
  int64_t spike_reach() const override { return peeler_.reach(); }
  Range needs(Range out) const override { return out.widened(peeler_.reach() + Peeler::strays()); }
  std::optional<int64_t> damage_reach() const override { return stream().damage_reach(); }

  void prepare(Device& device, Fit& fit) override {
    *templates_ = fit_templates(device, fit, stream(), rule_, *spatial_);
  }

  void run(Device& device, const Work& work) override {
    std::vector<Point> peaks;
    peaks.reserve(work.spikes.size());
    for (const Spike& peak : work.spikes)
      peaks.push_back(
          {static_cast<int32_t>(peak.sample - work.range.begin), channel_of_[peak.column], peak.score});
    for (const Peeled& spike : peeler_.run(device, *templates_, work.in, work.range.begin, peaks)) {
      const int64_t sample = work.range.begin + spike.row;
      if (work.range.contains(sample) &&
          is_credible(stream(), work.damage, sample, spike.score, rule_.threshold))
        work.found.push_back({sample, stream().channels[spike.channel].column, spike.sign * spike.score,
                              spike.unit, spike.is_crowded});
    }
  }

 private:
  PeakRule rule_;
  Peeler peeler_;
  std::vector<int> channel_of_;
  std::shared_ptr<const SpatialFit> spatial_;
  std::shared_ptr<TemplateFit> templates_;
};

}  // namespace

std::unique_ptr<Stage> peel(const Stream& stream, const PeakRule& rule,
                            std::shared_ptr<const SpatialFit> spatial,
                            std::shared_ptr<TemplateFit> templates) {
  return std::make_unique<Peel>(stream, rule, std::move(spatial), std::move(templates));
}

}  // namespace dspk
