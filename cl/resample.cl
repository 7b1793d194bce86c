// out[m,c] = sum_k taps[p % up][k] * in[p / up + k, c], where p = phase + m * down, summed in tap order.
// Grid: a work-item for each OUTPUTS rows of each vector.
KERNEL void resample(global const float* restrict in, long in_at, global float* restrict out, long out_at, int rows,
                     int width, int stride, global const float* restrict taps, int count, int up, int down, int phase) {
  const Item item = this_item(width, OUTPUTS);
  if (item.row >= rows) return;
  in += in_at + item.channel;
  out += out_at + item.row * stride + item.channel;

  floatv sums[OUTPUTS];
  global const float* sources[OUTPUTS];
  global const float* phases[OUTPUTS];
  UNROLL for (int r = 0; r < OUTPUTS; ++r) {
    const ulong p = phase + min(item.row + r, rows - 1L) * down;
    sums[r] = 0.0f;
    sources[r] = in + p / up * stride;
    phases[r] = taps + p % up * count;
  }
  for (long k = 0; k < count; ++k) {
    UNROLL for (int r = 0; r < OUTPUTS; ++r) sums[r] = fma(phases[r][k], load(sources[r] + k * stride), sums[r]);
  }
  UNROLL for (int r = 0; r < OUTPUTS; ++r) store(out + r * stride, sums[r]);
}
