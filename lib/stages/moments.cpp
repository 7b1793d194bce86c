#include "stages/moments.h"

#include "stages/mixer.h"

namespace dspk {
namespace {

constexpr int kSplit = 256;
constexpr int kBlock = 8;
constexpr int64_t kMaxPartialSums = int64_t{1} << 22;

}  // namespace

Moments::Moments(Device& device, const Shape& shape, const Neighbours& pairs)
    : shape_(shape), sums_(shape.width), still_(shape.width), least_(shape.width), greatest_(shape.width) {
  const Defines defines = {{"SPLIT", std::to_string(kSplit)}, {"BLOCK", std::to_string(kBlock)}};
  sum_channels_ = device.kernel("moments", "sum_channels", shape.vector_width, defines);
  if (pairs.empty()) return;

  sum_products_ = device.kernel("moments", "sum_products", shape.vector_width, defines);
  partners_ = neighbours_by_vector(pairs, shape);
  std::vector<int> targets;
  std::vector<int> sources;
  for (int vector = 0; vector < std::ssize(partners_); ++vector) {
    starts_.push_back(sources.size());
    sources.insert(sources.end(), partners_[vector].begin(), partners_[vector].end());
    sources.resize(round_up(std::ssize(sources), kBlock));
    targets.resize(sources.size() / kBlock, vector * shape.vector_width);
  }
  targets_ = device.upload(targets);
  sources_ = device.upload(sources);
  products_.resize(sources.size() * shape.vector_width);
}

void Moments::add(Device& device, const Block& block, Range range) {
  if (count_ == 0) {
    pivot_values_ = block.row(device, range.begin);
    pivot_ = device.upload(pivot_values_);
  }
  count_ += static_cast<double>(range.size());

  const int64_t size = ceil_div(range.size(), kSplit) * 3 * shape_.width;
  const cl::Buffer& partial = partial_sums_.at_least(device, size * int64_t{sizeof(float)});
  device.launch(sum_channels_, shape_.items(range.size(), kSplit), block.at(range.begin),
                static_cast<int>(range.size()), shape_.width, shape_.stride, pivot_, partial);
  const std::vector<float> parts = device.download<float>(partial, size);
  for (int64_t row = 0; row < range.size(); row += kSplit) {
    const float* part = &parts[row / kSplit * 3 * shape_.width];
    for (int c = 0; c < shape_.width; ++c) {
      const float least = part[shape_.width + c];
      const float greatest = part[2 * shape_.width + c];
      sums_[c] += part[c];
      least_[c] = std::min(least_[c], least);
      greatest_[c] = std::max(greatest_[c], greatest);
      if (least == greatest) still_[c] += static_cast<double>(std::min<int64_t>(kSplit, range.size() - row));
    }
  }
  if (products_.empty()) return;

  const int64_t batch = std::max<int64_t>(1, kMaxPartialSums / std::ssize(products_)) * kSplit;
  for (int64_t begin = range.begin; begin < range.end; begin += batch) {
    add_products(device, block, range.within({begin, begin + batch}));
  }
}

void Moments::add_products(Device& device, const Block& block, Range range) {
  const int64_t splits = ceil_div(range.size(), kSplit);
  const int64_t size = splits * std::ssize(products_);
  const auto blocks = static_cast<int>(products_.size() / shape_.vector_width / kBlock);
  const cl::Buffer& partial = partial_sums_.at_least(device, size * int64_t{sizeof(float)});
  device.launch(sum_products_, splits * blocks, block.at(range.begin), static_cast<int>(range.size()), blocks,
                shape_.stride, pivot_, targets_, sources_, partial);
  const std::vector<float> parts = device.download<float>(partial, size);
  for (auto part = parts.begin(); part != parts.end();) {
    for (double& product : products_) product += *part++;
  }
}

double Moments::covariance(int a, int b) const {
  const int lanes = shape_.vector_width;
  const std::vector<int>& partners = partners_[a / lanes];
  const size_t entry =
      starts_[a / lanes] + (std::lower_bound(partners.begin(), partners.end(), b) - partners.begin());
  return (products_[entry * lanes + a % lanes] - sums_[a] * sums_[b] / count_) / count_;
}

}  // namespace dspk
