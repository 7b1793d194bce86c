// medians[c] = the lower median over `rows` rows of |in[t,c]|. Magnitudes sort as their bits do, so the median is
// built exactly, from its highest bit down.
// Grid: a work-item for each vector.
LONG_KERNEL void median_magnitude(global const float* restrict in, long in_at, int rows, int width, int stride,
                             global float* restrict medians) {
  const int channel = get_global_id(0) * VW;
  if (channel >= width) return;
  in += in_at + channel;
  intv median = 0;
  for (int bit = 30; bit >= 0; --bit) {
    const intv trial = median | 1 << bit;
    intv below = 0;
    _Pragma("unroll 16") for (long t = 0; t < rows; ++t) {
      below += (VECTOR(as_int)(fabs(load(in + t * stride))) < trial) & 1;
    }
    median = below <= (rows - 1) / 2 ? trial : median;
  }
  store(medians + channel, VECTOR(as_float)(median));
}
