#include "stages/local_reference.h"

#include "stages/mixing.h"

namespace dspk {
namespace {

constexpr size_t kLeastPool = 5;

class LocalMedian : public Stage {
 public:
  LocalMedian(Stream stream, Neighbours pools) : Stage(std::move(stream)), pools_(std::move(pools)) {}

  std::string summary() const override {
    return fmt::format("median of up to {} nearby channels", widest(pools_));
  }

  void prepare(Device& device, Fit& /*fit*/) override {
    const size_t channels = pools_.size();
    const auto size = static_cast<size_t>(round_up(std::max(widest(pools_), 1), 4));
    std::vector<int> table(size * channels);
    std::vector<float> pads(table.size());
    std::vector<int> counts(channels);
    for (size_t c = 0; c < pools_.size(); ++c) {
      const std::vector<int>& pool = pools_[c];
      counts[c] = static_cast<int>(pool.size());
      for (size_t i = 0; i < size; ++i) {
        if (i < pool.size()) {
          table[i * channels + c] = pool[i];
        } else {
          pads[i * channels + c] = (i - pool.size()) % 2 == 0 ? INFINITY : -INFINITY;
        }
      }
    }
    table_ = device.upload(table);
    pads_ = device.upload(pads);
    counts_ = device.upload(counts);
    kernel_ =
        device.kernel("local_median", "subtract_local_median", device.tuning().vector_width,
                      {{"SIZE", std::to_string(size)},
                       {"MOST_CHANNELS", std::to_string(std::bit_ceil(std::max<size_t>(channels, 64)))}});
  }

  void run(Device& device, const Work& work) override {
    const Shape& shape = work.out.shape;
    const int lanes = device.tuning().vector_width;
    device.launch(kernel_, lanes == 1 ? work.range.size() * shape.channels : ceil_div(work.rows(), lanes),
                  work.in.at(work.range.begin), work.out.at(work.range.begin), work.rows(), shape.channels,
                  shape.stride, table_, pads_, counts_);
  }

 private:
  Neighbours pools_;
  cl::Kernel kernel_;
  cl::Buffer table_, pads_, counts_;
};

}  // namespace

Neighbours rings(const std::vector<Site>& sites, double inner_um, double radius_um) {
  Neighbours pools(sites.size());
  for (int c = 0; c < std::ssize(sites); ++c) {
    for (const int other : nearest_first(sites, c)) {
      if (is_within(sites[c], sites[other], inner_um)) continue;
      if (pools[c].size() >= kLeastPool && !is_within(sites[c], sites[other], radius_um)) break;
      pools[c].push_back(other);
    }
    std::sort(pools[c].begin(), pools[c].end());
  }
  return pools;
}

std::unique_ptr<Stage> local_mean(const Stream& stream, Neighbours pools) {
  const std::string summary = fmt::format("mean of up to {} nearby channels", widest(pools));
  Weights weights(pools.size());
  for (int c = 0; c < stream.size(); ++c) {
    std::vector<int>& pool = pools[c];
    const auto size = static_cast<float>(pool.size());
    pool.insert(std::lower_bound(pool.begin(), pool.end(), c), c);
    for (const int other : pool) weights[c].push_back(other == c ? 1 : -1 / size);
  }
  return std::make_unique<Mixing>(stream, std::move(pools), std::move(weights), summary);
}

std::unique_ptr<Stage> local_median(const Stream& stream, Neighbours pools) {
  return std::make_unique<LocalMedian>(stream, std::move(pools));
}

}  // namespace dspk
