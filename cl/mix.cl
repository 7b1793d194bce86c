// Sparse sums over channels. For the vector v, entries starts[v] to starts[v+1] each name a source channel, and give
// its weight in every lane for each of SETS sums: `weights` is [entries][SETS][VW].
// out[t,c] = the strongest over the sets of bias[c] + sum_e weights[e,set,c] * in[t,sources[e]], in entry order.
// Grid: a work-item for each OUTPUTS rows of each vector.
KERNEL void mix_channels(global const float* restrict in, long in_at, global float* restrict out, long out_at, int rows,
                         int width, int stride, global const int* restrict starts, global const int* restrict sources,
                         global const float* restrict weights, global const float* restrict bias) {
  const Item item = this_item(width, OUTPUTS);
  if (item.row >= rows) return;
  const long step = stride;
  in += in_at + item.row * step;
  out += out_at + item.row * step;
  FORESEE_SHARE(in + OUTPUTS * step, item.channel, OUTPUTS);
  FORESEE_SHARE(out + OUTPUTS * step, item.channel, OUTPUTS);
  out += item.channel;

  floatv sums[OUTPUTS][SETS];
  UNROLL for (int r = 0; r < OUTPUTS; ++r) {
    UNROLL for (int set = 0; set < SETS; ++set) sums[r][set] = load(bias + item.channel);
  }
  const long end = starts[item.channel / VW + 1];
  for (long entry = starts[item.channel / VW]; entry < end; ++entry) {
    global const float* source = in + sources[entry];
    UNROLL for (int r = 0; r < OUTPUTS; ++r) {
      UNROLL for (int set = 0; set < SETS; ++set) {
        sums[r][set] = fma(load(weights + (entry * SETS + set) * VW), source[r * step], sums[r][set]);
      }
    }
  }
  UNROLL for (int r = 0; r < OUTPUTS; ++r) {
    floatv best = sums[r][0];
    UNROLL for (int set = 1; set < SETS; ++set) best = STRENGTH(sums[r][set]) > STRENGTH(best) ? sums[r][set] : best;
    store(out + r * step, best);
  }
}
