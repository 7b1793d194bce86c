// Sums over time for the fit, of d = in - pivot. Each work-item sums one split of SPLIT rows, few enough for float32,
// and the host adds the splits in float64.

// sums[split,:,c] = the sum, the least and the greatest over t of d[t,c].
// Grid: a work-item for each split of each vector.
KERNEL void sum_channels(global const float* restrict in, long in_at, int rows, int width, int stride,
                         global const float* restrict pivot, global float* restrict sums) {
  const Item item = this_item(width, SPLIT);
  if (item.row >= rows) return;
  floatv sum = 0.0f, least = INFINITY, greatest = -INFINITY;
  for (long t = item.row; t < min(item.row + SPLIT, (long)rows); ++t) {
    const floatv d = load(in + in_at + t * stride + item.channel) - load(pivot + item.channel);
    sum += d;
    least = d < least ? d : least;
    greatest = d > greatest ? d : greatest;
  }
  sums += item.row / SPLIT * 3 * width + item.channel;
  store(sums, sum);
  store(sums + width, least);
  store(sums + 2 * width, greatest);
}

// sums[split,e,lane] = sum_t d[t,sources[e]] * d[t,targets[e / BLOCK] + lane]. BLOCK entries share a target vector.
// Grid: a work-item for each split of each block.
KERNEL void sum_products(global const float* restrict in, long in_at, int rows, int blocks, int stride,
                         global const float* restrict pivot, global const int* restrict targets,
                         global const int* restrict sources, global float* restrict sums) {
  const int block = get_global_id(0) % blocks;
  const long first = get_global_id(0) / blocks * SPLIT;
  if (first >= rows) return;
  const int target = targets[block];
  sources += block * BLOCK;

  floatv products[BLOCK];
  UNROLL for (int e = 0; e < BLOCK; ++e) products[e] = 0.0f;
  for (long t = first; t < min(first + SPLIT, (long)rows); ++t) {
    global const float* row = in + in_at + t * stride;
    const floatv d = load(row + target) - load(pivot + target);
    UNROLL for (int e = 0; e < BLOCK; ++e) products[e] = fma(row[sources[e]] - pivot[sources[e]], d, products[e]);
  }
  UNROLL for (int e = 0; e < BLOCK; ++e) store(sums + (get_global_id(0) * BLOCK + e) * VW, products[e]);
}
