#pragma once

#include "dsp/prototype.h"
#include "stages/cutter.h"
#include "stages/peak_finder.h"

namespace dspk {

/// Gathers single-channel snippets in noise units, from the blocks of a fit.
class Collector {
 public:
  /// `samples` are those of all blocks. A block gets its share of each `total` below.
  Collector(Device& device, std::vector<float> scales, int64_t samples);

  /// Evenly spread.
  std::vector<Point> thinned(const std::vector<Point>& peaks, Range range, int64_t total) const;
  /// `starts` count from the beginning of `range`.
  void add(Device& device, const Block& block, Range range, const std::vector<Cutter::Start>& starts,
           int length, Snippets& snippets);
  /// From anywhere, taking the channels in turn.
  void add_background(Device& device, const Block& block, Range range, int64_t total, int length,
                      Snippets& snippets);

 private:
  int64_t share_of(int64_t total, Range range) const { return ceil_div(total * range.size(), samples_); }

  std::vector<float> scales_;
  int64_t samples_;
  Cutter cutter_;
  Scratch scratch_;
};

}  // namespace dspk
