typedef struct {
  int row, channel;
  float value;  // In noise units, with its sign.
} Peak;

// Whether channel `c` of `row` beats all within `exclusion` rows on the channels `rivals`. A tie goes to the earlier
// row, and at the same row to the lower of `columns`.
static inline bool wins(global const float* row, long stride, int exclusion, global const float* scales, int c,
                        global const int* rivals, int reach, global const int* columns) {
  const float score = STRENGTH(row[c] * scales[c]);
  int is_beaten = 0;
  for (int i = 0; i < reach && rivals[i] >= 0 && (exclusion == 0 || !is_beaten); ++i) {
    const int rival = rivals[i];
    const float level = STRENGTH(row[rival] * scales[rival]);
    is_beaten |= level > score | (level == score & columns[rival] < columns[c]);
    _Pragma("nounroll") for (int t = 1; t <= exclusion; ++t) {
      is_beaten |= STRENGTH(row[rival - t * stride] * scales[rival]) >= score |
                   STRENGTH(row[rival + t * stride] * scales[rival]) > score;
    }
  }
  return !is_beaten;
}

// Lists the points whose score, the STRENGTH of in[t,c] * scales[c], is above `threshold` and the highest within
// `exclusion` rows on the channels of neighbours[c], which has `reach` entries padded with -1. Ties at one row go to
// the lower of `columns`. peaks[0].row counts all peaks; the first `capacity` to arrive follow it, in no order.
// Grid: a work-item for each ROWS rows of each vector.
KERNEL void find_peaks(global const float* restrict in, long in_at, int rows, int width, int stride,
                       global const float* restrict scales, float threshold, int exclusion,
                       global const int* restrict neighbours, int reach, global const int* restrict columns,
                       global Peak* restrict peaks, int capacity) {
  const Item item = this_item(width, ROWS);
  if (item.row >= rows) return;
  in += in_at + item.row * stride;

  FORESEE_SHARE(in + ROWS * stride, item.channel, ROWS);
  const floatv scale = load(scales + item.channel);
#define SCORES(r) STRENGTH(load(in + (r)*stride + item.channel) * scale)

  intv is_high = 0;
  UNROLL for (int r = 0; r < ROWS; ++r) is_high |= SCORES(r) > threshold;
  if (!ANY(is_high)) return;
  // Most high points lose to the next sample of their own channel. Bit r is set where row r does not.
  intv tops = 0;
  for (int r = 0; r < min((long)ROWS, rows - item.row); ++r) {
    intv is_top = SCORES(r) > threshold;
    if (exclusion > 0) is_top &= !(SCORES(r - 1) >= SCORES(r)) & !(SCORES(r + 1) > SCORES(r));
    tops |= is_top ? 1 << r : 0;
  }
  int tops_by_lane[VW];
  STORE(tops_by_lane, tops);

  for (int c = item.channel; c < item.channel + VW; ++c) {
    for (int left = tops_by_lane[c - item.channel]; left != 0; left &= left - 1) {
      const int r = 31 - clz(left & -left);
      global const float* row = in + r * stride;
      const float value = row[c] * scales[c];
      // Most of the rest lose at their own row.
      const bool is_peak = wins(row, stride, 0, scales, c, neighbours + c * reach, reach, columns) &&
                           wins(row, stride, exclusion, scales, c, neighbours + c * reach, reach, columns);
      if (!is_peak) continue;
      const int slot = atomic_inc(&peaks[0].row);
      const Peak peak = {item.row + r, c, value};
      if (slot < capacity) peaks[1 + slot] = peak;
    }
  }
}
