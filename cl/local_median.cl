// A network for more values than this takes too long to compile unrolled.
#if SIZE <= 64
#define NETWORK UNROLL
#else
#define NETWORK
#endif

// out[t,c] = in[t,c] - the median of the counts[c] values in[t, pool[i,c]]. `pool` and `pads` are [SIZE][width], and
// SIZE is a power of two. Spare entries have infinite pads, as many below as above or one more above, so that sorting
// brings the median to the middle.
// Grid: a work-item for each row of each vector.
KERNEL void subtract_local_median(global const float* restrict in, long in_at, global float* restrict out, long out_at,
                                  int rows, int width, int stride, global const int* restrict pool,
                                  global const float* restrict pads, global const int* restrict counts) {
  const Item item = this_item(width, 1);
  if (item.row >= rows) return;
  in += in_at + item.row * stride;

  floatv x[SIZE];
  NETWORK for (int i = 0; i < SIZE; ++i) {
    float lanes[VW];
    UNROLL for (int lane = 0; lane < VW; ++lane) lanes[lane] = in[pool[i * width + item.channel + lane]];
    x[i] = LOAD(lanes) + load(pads + i * width + item.channel);
  }
  // A bitonic sort, in the form where every comparison points the same way.
  NETWORK for (int level = 1; 1 << level <= SIZE; ++level) {
    NETWORK for (int bit = level - 1; bit >= 0; --bit) {
      NETWORK for (int i = 0; i < SIZE; ++i) {
        const int j = i ^ (bit == level - 1 ? (1 << level) - 1 : 1 << bit);
        if (j < i) continue;
        const floatv a = x[i], b = x[j];
        x[i] = a < b ? a : b;
        x[j] = a > b ? a : b;
      }
    }
  }
  const intv count = LOAD(counts + item.channel);
  const floatv median = (count & 1) != 0 ? x[SIZE / 2 - 1] : 0.5f * (x[SIZE / 2 - 1] + x[SIZE / 2]);
  store(out + out_at + item.row * stride + item.channel, load(in + item.channel) - (count != 0 ? median : 0.0f));
}
