#include "stages/peel.h"

#include "base/parallel.h"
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
    threads_ = device.tuning().overlaps ? fit.threads() : 1;
  }

  // One thread's bookkeeping cannot keep up with a GPU.
  void run(Device& device, const Work& work) override {
    constexpr int64_t kPeaksEach = 2000;
    const int64_t parts =
        std::clamp<int64_t>(std::min(std::ssize(work.spikes) / kPeaksEach, work.rows() / kTile), 1, threads_);
    std::vector<std::vector<Spike>> found(parts);
    in_parallel(parts, parts, [&](int i) {
      found[i] =
          spikes_in(device, work,
                    Range{work.rows() * int64_t{i} / parts, work.rows() * int64_t{i + 1} / parts}.shifted(
                        work.range.begin));
    });
    for (const std::vector<Spike>& part : found)
      work.found.insert(work.found.end(), part.begin(), part.end());
  }

 private:
  std::vector<Spike> spikes_in(Device& device, const Work& work, Range range) const {
    const Range near = range.widened(peeler_.reach());
    std::vector<Point> peaks;
    for (const Spike& peak : work.spikes) {
      if (near.contains(peak.sample))
        peaks.push_back(
            {static_cast<int32_t>(peak.sample - range.begin), channel_of_[peak.column], peak.score});
    }
    std::vector<Spike> spikes;
    for (const Peeled& spike : peeler_.run(device, *templates_, work.in, range.begin, peaks)) {
      const int64_t sample = range.begin + spike.row;
      if (range.contains(sample) && is_credible(stream(), work.damage, sample, spike.score, rule_.threshold))
        spikes.push_back({sample, stream().channels[spike.channel].column, spike.sign * spike.score,
                          spike.unit, 0, spike.is_crowded});
    }
    return spikes;
  }

  int threads_ = 1;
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
