#include "stages/excerpts.h"

namespace dspk {

Excerpts take_excerpts(Device& device, Fit& fit, const Stream& stream) {
  constexpr int64_t kLength = 256;
  const int64_t wanted = std::clamp<int64_t>(2'000'000 / stream.size(), 4096, 32768);
  const int64_t spacing = std::max(kLength, fit.samples() * kLength / wanted);
  Excerpts excerpts{stream.rate_hz, std::vector<std::vector<float>>(stream.size())};
  int64_t seen = 0;
  fit.visit([&](const Block& block, Range range) {
    for (int64_t due = round_up(seen, spacing) - seen; due < range.size(); due += spacing) {
      const int64_t rows = std::min(kLength, range.size());
      const int64_t first = std::min(range.begin + due, range.end - rows);
      const int stride = block.shape.stride;
      const std::vector<float> values =
          device.download<float>(block.buffer, rows * stride, block.at(first).offset);
      for (int c = 0; c < stream.size(); ++c) {
        std::vector<float>& channel = excerpts.channels[c];
        channel.resize(channel.size() + rows);
        const auto added = std::span(channel).last(rows);
        for (int64_t t = 0; t < rows; ++t) added[t] = values[t * stride + c];
      }
      excerpts.ends.push_back(excerpts.channels[0].size());
    }
    seen += range.size();
  });
  return excerpts;
}

}  // namespace dspk
