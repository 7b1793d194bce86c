#include "pipeline/window.h"

namespace dspk {

void Window::hold(Device& device, Range wanted, Range kept) {
  const Block old = block_;
  const int64_t shift = wanted.begin - old.first;
  const bool must_grow = old.buffer() == nullptr || wanted.size() > capacity_;
  const bool fits = shift >= 0 && wanted.end - old.first <= capacity_;
  // Where little is kept, sliding early costs one small copy, and keeps the same addresses in the cache.
  if (!must_grow && fits && shift < 8 * kept.size()) return;

  if (must_grow) {
    if (wanted.size() > capacity_) capacity_ = wanted.size() + wanted.size() / 8;
    block_ = Block::allocate(device, old.shape, capacity_);
  } else if (shift == 0) {
    return;
  }
  block_.first = wanted.begin;
  // Within one buffer, a copy's two sides must not overlap.
  const int64_t piece = must_grow ? kept.size() : shift;
  const Shape& shape = old.shape;
  for (int64_t begin = kept.begin; begin < kept.end; begin += piece) {
    const int64_t rows = std::min(piece, kept.end - begin);
    if (copy_() == nullptr) copy_ = device.kernel("window", "copy_rows", shape.vector_width);
    device.launch(copy_, shape.vector_width == 1 ? shape.items(rows, 1) : rows, old.at(begin),
                  block_.at(begin), static_cast<int>(rows), shape.width, shape.stride);
  }
}

void Window::extend(Device& device, Range range, int64_t samples, Edge edge) {
  const Shape& shape = block_.shape;
  for (const Range outside : {range.within({range.begin, 0}), range.within({samples, range.end})}) {
    if (outside.empty()) continue;
    if (extend_() == nullptr) extend_ = device.kernel("window", "extend", shape.vector_width);
    device.launch(extend_, shape.items(outside.size(), 1), block_.at(0), outside.begin,
                  static_cast<int>(outside.size()), shape.width, shape.stride, samples,
                  static_cast<int>(edge));
  }
}

}  // namespace dspk
