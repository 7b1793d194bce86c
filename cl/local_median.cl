// Here a vector holds one channel at VW times, so that a pool is a few whole vectors.

// A network for more values than this takes too long to compile unrolled.
#if SIZE <= 64
#define NETWORK UNROLL
#else
#define NETWORK
#endif

static inline floatv column_of(global const float* first, long stride) {
  float lanes[VW];
  UNROLL for (int t = 0; t < VW; ++t) lanes[t] = first[t * stride];
  return LOAD(lanes);
}

// Batcher's odd-even merge sort. The compiler drops what the two middle values do not need.
static inline void sort(floatv* x) {
  NETWORK for (int level = 0; 1 << level < SIZE; ++level) {
    NETWORK for (int bit = level; bit >= 0; --bit) {
      NETWORK for (int i = 0; i < SIZE; ++i) {
        const int j = i + (1 << bit);
        if (j >= SIZE || i >> level + 1 != j >> level + 1 || (i >> bit & 1) != (bit < level)) continue;
        const floatv a = x[i], b = x[j];
        x[i] = a < b ? a : b;
        x[j] = a > b ? a : b;
      }
    }
  }
}

// out[t,c] = in[t,c] - the median of the counts[c] values in[t, pool[i,c]]. `pool` and `pads` are [SIZE][channels], and
// SIZE is even. Spare entries have infinite pads, as many below as above or one more above, so that sorting brings the
// median to the middle.
// Grid: a work-item for each VW rows, of up to MOST_CHANNELS; with scalars, for each channel of each row.
KERNEL void subtract_local_median(global const float* restrict in, long in_at, global float* restrict out, long out_at,
                                  int rows, int channels, int stride, global const int* restrict pool,
                                  global const float* restrict pads, global const int* restrict counts) {
  const Item item = this_item(VW == 1 ? channels : VW, VW);
  if (item.row >= rows) return;
  in += in_at + item.row * stride;
  out += out_at + item.row * stride;
#if VW == 1
#define COLUMN(c) in[c]
#else
  floatv columns[MOST_CHANNELS];
  for (int c = 0; c < channels; ++c) columns[c] = column_of(in + c, stride);
#define COLUMN(c) columns[c]
#endif

  for (int c = item.channel; c < (VW == 1 ? item.channel + 1 : channels); ++c) {
    floatv x[SIZE];
    NETWORK for (int i = 0; i < SIZE; ++i) x[i] = COLUMN(pool[i * channels + c]) + pads[i * channels + c];
    sort(x);
    const floatv median = counts[c] % 2 == 1 ? x[SIZE / 2 - 1] : 0.5f * (x[SIZE / 2 - 1] + x[SIZE / 2]);
    float lanes[VW];
    STORE(lanes, counts[c] > 0 ? COLUMN(c) - median : COLUMN(c));
    UNROLL for (int t = 0; t < VW; ++t) out[t * stride + c] = lanes[t];
  }
}
