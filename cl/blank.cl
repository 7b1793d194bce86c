enum Sign { NOT_FINITE = 1, CLIPPED = 2, STUCK = 4, JUMPED = 8 };  // As in stages/damage_finder.cpp.

static inline int sum_of(intv vector) {
  int lanes[VW];
  STORE(lanes, vector);
  int sum = 0;
  UNROLL for (int lane = 0; lane < VW; ++lane) sum += lanes[lane];
  return sum;
}

// signs[t] = the signs of damage that row t shows. `limits` is float [3][width].
//   NOT_FINITE: with CHECKS, a value is beyond LIMIT or not a number.
//   CLIPPED: a value is not between limits[0] and limits[1].
//   STUCK: enough.x values of the `watched` channels equal both rows before.
//   JUMPED: enough.y values differ by more than limits[2] from those `lag` rows before.
// Grid: a work-item for each row.
KERNEL void find_signs(global const float* restrict in, long in_at, int rows, int width, int stride, int lag,
                       global const float* restrict limits, global const int* restrict watched, int2 enough,
                       global uchar* restrict signs) {
  const long t = get_global_id(0);
  if (t >= rows) return;
  in += in_at + t * stride;
  intv not_finite = 0, clipped = 0, stuck = 0, jumped = 0;
  for (int c = 0; c < width; c += VW) {
    FORESEE(in + c + 2 * stride);
    const floatv x = load(in + c);
    if (CHECKS) not_finite |= !(fabs(x) <= LIMIT);
    clipped |= x <= load(limits + c) | x >= load(limits + width + c);
    stuck += x == load(in + c - stride) & x == load(in + c - 2 * stride) ? *(global const intv*)(watched + c) : 0;
    jumped += (fabs(x - load(in + c - (long)lag * stride)) > load(limits + 2 * width + c)) & 1;
  }
  signs[t] = (ANY(not_finite != 0) ? NOT_FINITE : 0) | (ANY(clipped != 0) ? CLIPPED : 0) |
             (sum_of(stuck) >= enough.x ? STUCK : 0) | (sum_of(jumped) >= enough.y ? JUMPED : 0);
}

// signal[t, channels[i]] = 0 for each i below `count`. Grid: a work-item for each row.
KERNEL void silence(global float* signal, long at, int rows, int stride, global const int* channels, int count) {
  if (get_global_id(0) >= rows) return;
  for (int i = 0; i < count; ++i) signal[at + get_global_id(0) * stride + channels[i]] = 0.0f;
}

static inline floatv mean_of(global const float* first, int count, long stride) {
  floatv sum = 0.0f;
  for (int t = 0; t < count; ++t) sum += load(first + t * stride);
  return sum / count;
}

// Replaces `rows` rows of the damage that runs from row `damage.x` up to `damage.y`. The signal leaves the mean of the
// `anchor` rows before the damage, and reaches that of those after it, in straight lines: over `fade` rows to and
// from `rest`, or directly where the damage is shorter. An end further than `fade` from a row is not read for it.
// Grid: a work-item for each ROWS rows of each vector.
KERNEL void bridge(global float* signal, long at, int rows, int width, int stride, int2 damage, int anchor, int fade,
                   global const float* rest) {
  const Item item = this_item(width, ROWS);
  if (item.row >= rows) return;
  signal += at + item.channel;
  const long end = min(item.row + ROWS, (long)rows);
  const long length = min(damage.y - damage.x + 1, fade);
  const floatv level = load(rest + item.channel);
  floatv before = 0.0f, after = 0.0f;
  if (item.row - damage.x + 1 < length) before = mean_of(signal + (long)(damage.x - anchor) * stride, anchor, stride) - level;
  if (damage.y - (end - 1) < length) after = mean_of(signal + (long)damage.y * stride, anchor, stride) - level;
  for (long t = item.row; t < end; ++t) {
    const float of_before = (float)max(length - (t - damage.x + 1), 0L) / length;
    const float of_after = (float)max(length - (damage.y - t), 0L) / length;
    store(signal + t * stride, level + fma(of_before, before, of_after * after));
  }
}
