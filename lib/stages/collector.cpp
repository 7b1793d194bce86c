#include "stages/collector.h"

namespace dspk {

Collector::Collector(Device& device, std::vector<float> scales, int64_t samples)
    : scales_(std::move(scales)),
      samples_(samples),
      cutter_(device, neighbours_within(std::vector<Site>(scales_.size()), 0)) {}

std::vector<Point> Collector::thinned(const std::vector<Point>& peaks, Range range, int64_t total) const {
  std::vector<Point> kept;
  for (int64_t i = 0; i < std::ssize(peaks); i += ceil_div(std::ssize(peaks), share_of(total, range)))
    kept.push_back(peaks[i]);
  return kept;
}

void Collector::add(Device& device, const Block& block, Range range, const std::vector<Cutter::Start>& starts,
                    int length, Snippets& snippets) {
  if (starts.empty()) return;
  const int64_t size = std::ssize(starts) * length;
  const cl::Buffer& buffer = scratch_.with_room_for(device, size * int64_t{sizeof(float)});
  cutter_.cut(device, block, range.begin, starts, length, buffer);
  const std::vector<float> values = device.download<float>(buffer, size);
  for (int64_t i = 0; i < std::ssize(starts); ++i) {
    for (float& value : snippets.emplace_back(values.begin() + i * length, values.begin() + (i + 1) * length))
      value *= scales_[starts[i][1]];
  }
}

void Collector::add_background(Device& device, const Block& block, Range range, int64_t total, int length,
                               Snippets& snippets) {
  const auto span = static_cast<int>(std::min<int64_t>(range.size(), length));
  const int64_t count = share_of(total, range);
  std::vector<Cutter::Start> starts;
  starts.reserve(count);
  for (int64_t i = 0; i < count; ++i)
    starts.push_back({static_cast<int32_t>((range.size() - span) * i / count),
                      static_cast<int32_t>((snippets.size() + i) % scales_.size())});
  add(device, block, range, starts, span, snippets);
}

}  // namespace dspk
