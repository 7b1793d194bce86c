#include "stages/peak_finder.h"

#include "base/sort.h"

namespace dspk {

PeakFinder::PeakFinder(Device& device, const Stream& stream, const PeakRule& rule,
                       const std::vector<float>& scales)
    : threshold_(static_cast<float>(rule.threshold)),
      exclusion_(rule.exclusion),
      reach_(widest(rule.neighbours)) {
  const Shape shape(stream.size(), device.tuning());
  kernel_ = device.kernel("peaks", "find_peaks", shape.vector_width,
                          {{"SIGN", std::to_string(static_cast<int>(rule.sign))}});
  scales_ = device.upload(shape.padded(scales));
  neighbours_ = device.upload(padded(rule.neighbours, reach_, -1));
  columns_ = device.upload(stream.columns());
}

std::vector<Point> PeakFinder::find(Device& device, const Block& in, Range range) {
  while (true) {
    const cl::Buffer& buffer = peaks_.at_least(device, (1 + capacity_) * int64_t{sizeof(Point)});
    device.fill(buffer, 0, sizeof(Point::row));
    device.launch(kernel_, in.shape.items(range.size(), device.tuning().rows), in.at(range.begin),
                  static_cast<int>(range.size()), in.shape.width, in.shape.stride, scales_, threshold_,
                  exclusion_, neighbours_, reach_, columns_, buffer, capacity_);
    // All of it at once, which is quicker than to wait for the device twice.
    std::vector<Point> peaks = device.download<Point>(buffer, 1 + capacity_);
    const int count = peaks[0].row;
    if (count > capacity_) {
      capacity_ = count + count / 2;
      continue;
    }
    peaks.resize(1 + count);
    peaks.erase(peaks.begin());
    sort_by_time(peaks, &Point::row, [](const Point& a, const Point& b) { return a.channel < b.channel; });
    return peaks;
  }
}

}  // namespace dspk
