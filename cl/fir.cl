#if PER_CHANNEL
#define TAP(k) load_parts(taps + (k)*width + item.channel, same)
#else
#define TAP(k) (floatv)(taps[k])
#endif

// Taps applied in one go: each row loaded then serves several sums.
#define BLOCK 3

// out[t,c] = sum_k taps[k] * in[t+k,c], summed in tap order. With PER_CHANNEL, `taps` is [count][width].
// Grid: a work-item for each OUTPUTS * FOLDS rows of each PART channels.
KERNEL void correlate(global const float* restrict in, long in_at, global float* restrict out, long out_at, int rows,
                      int width, int stride, global const float* restrict taps, int count) {
  const Item item = this_item(width, OUTPUTS * FOLDS);
  if (item.row >= rows) return;
  const long step = stride;
  in += in_at + item.row * step;
  out += out_at + item.row * step;
  FORESEE_SHARE(in + (OUTPUTS + count - 1) * step, item.channel, OUTPUTS);
  FORESEE_SHARE(out + OUTPUTS * step, item.channel, OUTPUTS);
  in += item.channel;
  out += item.channel;
  const long same[FOLDS] = {0};
  long folds[FOLDS];
  UNROLL for (int i = 0; i < FOLDS; ++i) folds[i] = i * OUTPUTS * PART;

  floatv sums[OUTPUTS];
  UNROLL for (int r = 0; r < OUTPUTS; ++r) sums[r] = 0.0f;
  int k = 0;
  for (; k + BLOCK <= count; k += BLOCK, in += BLOCK * step) {
    floatv block[BLOCK];
    UNROLL for (int j = 0; j < BLOCK; ++j) block[j] = TAP(k + j);
    UNROLL for (int i = 0; i < OUTPUTS + BLOCK - 1; ++i) {
      const floatv x = load_parts(in + i * step, folds);
      UNROLL for (int j = 0; j < BLOCK; ++j) {
        if (i >= j && i - j < OUTPUTS) sums[i - j] = fma(block[j], x, sums[i - j]);
      }
    }
  }
  for (; k < count; ++k, in += step) {
    UNROLL for (int r = 0; r < OUTPUTS; ++r) sums[r] = fma(TAP(k), load_parts(in + r * step, folds), sums[r]);
  }
  UNROLL for (int r = 0; r < OUTPUTS; ++r) store_parts(out + r * step, folds, sums[r]);
}
