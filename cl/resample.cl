// out[m,c] = sum_k taps[p % up][k] * in[p / up + k, c], where p = phase + m * down, summed in tap order. Each phase's
// `count` taps have `padding` zeros before and after them, so that a row is loaded once for all OUTPUTS sums.
// Grid: a work-item for each OUTPUTS rows of each vector.
KERNEL void resample(global const float* restrict in, long in_at, global float* restrict out, long out_at, int rows,
                     int width, int stride, global const float* restrict taps, int count, int padding, int up, int down,
                     int phase) {
  const Item item = this_item(width, OUTPUTS);
  if (item.row >= rows) return;
  const long first = (ulong)(phase + item.row * down) / up;
  in += in_at + first * stride + item.channel;
  out += out_at + item.row * stride + item.channel;

  floatv sums[OUTPUTS];
  global const float* phases[OUTPUTS];
  long late = 0;
  UNROLL for (int r = 0; r < OUTPUTS; ++r) {
    const ulong p = phase + min(item.row + r, rows - 1L) * down;
    late = p / up - first;
    sums[r] = 0.0f;
    phases[r] = taps + p % up * (count + padding) + padding - late;
  }
  for (long k = 0; k < late + count; ++k, in += stride) {
    FORESEE(in + 16 * stride);
    const floatv x = load(in);
    UNROLL for (int r = 0; r < OUTPUTS; ++r) sums[r] = fma(phases[r][k], x, sums[r]);
  }
  UNROLL for (int r = 0; r < OUTPUTS; ++r) store(out + r * stride, sums[r]);
}
