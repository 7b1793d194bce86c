#include "stages/positions.h"

#include "stages/cutter.h"
#include "stages/writer.h"

namespace dspk {
namespace {

constexpr double kBeforeMs = 0.13;
constexpr double kAfterMs = 0.2;
constexpr double kRadiusUm = 60;
constexpr double kSparseRadiusUm = 200;  // Where sites lie further apart, the nearest count up to here.
constexpr int kMostSites = 64;

/// The channel itself, then the nearest that are not silent.
std::vector<int> sites_to_fit(const std::vector<Site>& sites, int channel, const std::vector<bool>& flat) {
  std::vector<int> chosen = {channel};
  double radius_um = kSparseRadiusUm;
  for (const int other : nearest_first(sites, channel, kMostSites - 1)) {
    if (!is_within(sites[channel], sites[other], radius_um)) break;
    radius_um = std::clamp(1.1 * distance_um(sites[channel], sites[other]).value(), kRadiusUm, radius_um);
    if (!flat[other]) chosen.push_back(other);
  }
  return chosen;
}

class Positions : public Writer {
 public:
  explicit Positions(const Stream& stream)
      : Writer(stream),
        channel_of_(stream.channel_of_column()),
        before_(stream.samples_in(kBeforeMs)),
        samples_(before_ + 1 + stream.samples_in(kAfterMs)) {}

  std::string summary() const override { return "writes spike_positions.npy"; }
  Range needs(Range out) const override { return {out.begin - before_, out.end - before_ + samples_}; }

  void open(ResultFolder& folder, int64_t /*samples*/) override {
    tape_ = add_tape(folder, kSpikePositions, array_of(kFloat32, {2}));
  }

  void prepare(Device& device, Fit& fit) override {
    const std::vector<Site> sites = stream().sites();
    const std::vector<bool> flat = fit.flat();
    Neighbours neighbours;
    std::vector<std::array<float, 2>> places;
    for (int c = 0; c < stream().size(); ++c) {
      neighbours.push_back(sites_to_fit(sites, c, flat));
      const auto [x, y] = sites[c].position_um.value();
      places.push_back({static_cast<float>(x), static_cast<float>(y)});
    }
    reach_ = static_cast<int>(round_up(widest(neighbours), 4));
    neighbours_ = device.upload(padded(neighbours, reach_, -1));
    places_ = device.upload(places);
    kernel_ = device.kernel("positions", "locate", device.tuning().vector_width,
                            {{"MOST_REACH", std::to_string(reach_ <= 16 ? 16 : kMostSites)}});
  }

  void run(Device& device, const Work& work) override {
    if (work.spikes.empty()) return;
    std::vector<Cutter::Start> starts;
    for (const Spike& spike : work.spikes)
      starts.push_back(
          {static_cast<int32_t>(spike.sample - before_ - work.range.begin), channel_of_[spike.column]});
    const int64_t bytes = std::ssize(starts) * 2 * kFloat32.bytes;
    const auto locate = [&](const cl::Buffer& out) {
      device.launch(kernel_, ceil_div(std::ssize(starts), device.tuning().vector_width),
                    work.in.at(work.range.begin), work.in.shape.stride, starts_.holding(device, starts),
                    static_cast<int>(starts.size()), samples_, neighbours_, reach_, places_, out);
    };
    send(device, bytes, locate, tape_);
  }

 private:
  std::vector<int> channel_of_;
  int before_;
  int samples_;
  int reach_ = 0;
  cl::Kernel kernel_;
  cl::Buffer neighbours_, places_;
  Mailbox starts_;
  Tape* tape_ = nullptr;
};

}  // namespace

std::unique_ptr<Stage> find_positions(const Stream& microvolts) {
  return std::make_unique<Positions>(microvolts);
}

}  // namespace dspk
