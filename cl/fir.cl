#if PER_CHANNEL
#define TAP(k) load(taps + (k)*width + item.channel)
#else
#define TAP(k) (floatv)(taps[k])
#endif

// Taps applied in one go: each row loaded then serves several sums.
#define BLOCK 4

// out[t,c] = sum_k taps[k] * in[t+k,c], summed in tap order. With PER_CHANNEL, `taps` is [count][width].
// Grid: a work-item for each ROWS rows of each vector.
KERNEL void correlate(global const float* restrict in, long in_at, global float* restrict out, long out_at, int rows,
                      int width, int stride, global const float* restrict taps, int count) {
  const Item item = this_item(width, ROWS);
  if (item.row >= rows) return;
  const long step = stride;
  in += in_at + item.row * step + item.channel;
  out += out_at + item.row * step + item.channel;

  floatv sums[ROWS];
  UNROLL for (int r = 0; r < ROWS; ++r) sums[r] = 0.0f;
  int k = 0;
  for (; k + BLOCK <= count; k += BLOCK, in += BLOCK * step) {
    floatv block[BLOCK];
    UNROLL for (int j = 0; j < BLOCK; ++j) block[j] = TAP(k + j);
    UNROLL for (int i = 0; i < ROWS + BLOCK - 1; ++i) {
      const floatv x = load(in + i * step);
      UNROLL for (int j = 0; j < BLOCK; ++j) {
        if (i >= j && i - j < ROWS) sums[i - j] = fma(block[j], x, sums[i - j]);
      }
    }
  }
  for (; k < count; ++k, in += step) {
    UNROLL for (int r = 0; r < ROWS; ++r) sums[r] = fma(TAP(k), load(in + r * step), sums[r]);
  }
  UNROLL for (int r = 0; r < ROWS; ++r) store(out + r * step, sums[r]);
}
