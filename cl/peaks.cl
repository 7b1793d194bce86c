typedef struct {
  int row, channel;
  float value;  // In noise units, with its sign.
} Peak;

// Whether a rival within `exclusion` rows on channel `rival` beats `score` at row 0. A tie goes to the earlier row,
// and at the same row to the rival if `wins_ties`.
static inline bool is_beaten(global const float* rival, long stride, int exclusion, float scale, float score,
                             bool wins_ties) {
  for (int t = -exclusion; t <= exclusion; ++t) {
    const float other = STRENGTH(rival[t * stride] * scale);
    if (other > score || (other == score && (t < 0 || (t == 0 && wins_ties)))) return true;
  }
  return false;
}

// Lists the points whose score, the STRENGTH of in[t,c] * scales[c], is above `threshold` and the highest within
// `exclusion` rows on the channels of neighbours[c], which has `reach` entries padded with -1. Ties at one row go to
// the lower of `columns`. *count counts all peaks; the first `capacity` to arrive are stored, in no order.
// Grid: a work-item for each ROWS rows of each vector.
KERNEL void find_peaks(global const float* restrict in, long in_at, int rows, int width, int stride,
                       global const float* restrict scales, float threshold, int exclusion,
                       global const int* restrict neighbours, int reach, global const int* restrict columns,
                       global Peak* restrict peaks, int capacity, global int* count) {
  const Item item = this_item(width, ROWS);
  if (item.row >= rows) return;
  in += in_at + item.row * stride;

  intv is_high = 0;
  UNROLL for (int r = 0; r < ROWS; ++r) {
    is_high |= STRENGTH(load(in + r * stride + item.channel) * load(scales + item.channel)) > threshold;
  }
  if (!ANY(is_high)) return;
  int high_lanes[VW];
  STORE(high_lanes, is_high);

  for (int c = item.channel; c < item.channel + VW; ++c) {
    if (!high_lanes[c - item.channel]) continue;
    for (int r = 0; r < min((long)ROWS, rows - item.row); ++r) {
      global const float* row = in + r * stride;
      const float value = row[c] * scales[c];
      const float score = STRENGTH(value);
      // Most high points lose to the next sample of their own channel, so that is tried first.
      bool is_peak = score > threshold && !is_beaten(row + c, stride, min(exclusion, 1), scales[c], score, false);
      for (int i = 0; is_peak && i < reach && neighbours[c * reach + i] >= 0; ++i) {
        const int rival = neighbours[c * reach + i];
        is_peak = !is_beaten(row + rival, stride, exclusion, scales[rival], score, columns[rival] < columns[c]);
      }
      if (!is_peak) continue;
      const int slot = atomic_inc(count);
      const Peak peak = {item.row + r, c, value};
      if (slot < capacity) peaks[slot] = peak;
    }
  }
}
