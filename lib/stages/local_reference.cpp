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
    const Shape layout = shape(device.tuning());
    const size_t size = std::bit_ceil<size_t>(std::max(widest(pools_), 2));
    std::vector<int> table(size * layout.width);
    std::vector<float> pads(table.size());
    std::vector<int> counts(layout.width);
    for (size_t c = 0; c < pools_.size(); ++c) {
      const std::vector<int>& pool = pools_[c];
      counts[c] = static_cast<int>(pool.size());
      for (size_t i = 0; i < size; ++i) {
        if (i < pool.size()) {
          table[i * layout.width + c] = pool[i];
        } else {
          pads[i * layout.width + c] = (i - pool.size()) % 2 == 0 ? INFINITY : -INFINITY;
        }
      }
    }
    table_ = device.upload(table);
    pads_ = device.upload(pads);
    counts_ = device.upload(counts);
    kernel_ = device.kernel("local_median", "subtract_local_median", layout.vector_width,
                            {{"SIZE", std::to_string(size)}});
  }

  void run(Device& device, const Work& work) override {
    const Shape& shape = work.out.shape;
    device.launch(kernel_, shape.items(work.rows(), 1), work.in.at(work.range.begin),
                  work.out.at(work.range.begin), work.rows(), shape.width, shape.stride, table_, pads_,
                  counts_);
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
