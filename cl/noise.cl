#define DIGITS 256

// medians[c] = the lower median over `rows` rows of |in[t,c]|. Magnitudes sort as their bits do, so the median is
// built exactly, a byte at a time, from a count of the values that begin as it does.
// Grid: a work-item for each vector.
LONG_KERNEL void median_magnitude(global const float* restrict in, long in_at, int rows, int width, int stride,
                                  global int* restrict medians) {
  const int channel = get_global_id(0) * VW;
  if (channel >= width) return;
  in += in_at + channel;
  medians += channel;
  int ranks[VW];
  for (int lane = 0; lane < VW; ++lane) {
    ranks[lane] = (rows - 1) / 2;
    medians[lane] = 0;
  }
  for (int shift = 24; shift >= 0; shift -= 8) {
    int counts[VW][DIGITS + 1] = {0};  // The last is for all other values.
    const intv known = LOAD(medians) >> shift;
    _Pragma("unroll 4") for (long t = 0; t < rows; ++t) {
      FORESEE(in + (t + 24) * stride);
      const intv digit = VECTOR(as_int)(fabs(load(in + t * stride))) >> shift ^ known;
      if (!ANY(digit < DIGITS)) continue;
      int digits[VW];
      STORE(digits, min(digit, (intv)DIGITS));
      UNROLL for (int lane = 0; lane < VW; ++lane) ++counts[lane][digits[lane]];
    }
    for (int lane = 0; lane < VW; ++lane) {
      int digit = 0;
      while (ranks[lane] >= counts[lane][digit]) ranks[lane] -= counts[lane][digit++];
      medians[lane] |= digit << shift;
    }
  }
}
