// out[t,c] = (in[t * row_step + columns[c] * column_step] - zero[c]) * gain[c] + offset[c], for `in` of type STORED.
// The subtraction is exact in the type WIDE. `adjacent` marks the vectors whose values lie side by side in `in`.
// With CHECKS, *first_bad falls to the first row that has a value beyond LIMIT, or not a number.
// Grid: a work-item for each `rows_each` rows of each vector.
KERNEL void unpack(global const STORED* restrict in, long in_at, global float* restrict out, long out_at, int rows,
                   int rows_each, int width, int stride, long row_step, long column_step, global const int* columns,
                   global const int* adjacent, global const float* zero, global const float* gain,
                   global const float* offset, global int* first_bad) {
  const Item item = this_item(width, rows_each);
  if (item.row >= rows) return;
  in += in_at + item.row * row_step;
  out += out_at + item.row * stride;
  FORESEE_SHARE(out + rows_each * stride, item.channel, ROWS);
  out += item.channel;
  if (column_step == 1) FORESEE_SHARE(in + 2 * rows_each * row_step, item.channel, ROWS);
  columns += item.channel;
  const VECTOR(WIDE) zeros = CONVERT(WIDE, load(zero + item.channel));
  const floatv gains = load(gain + item.channel);
  const floatv offsets = load(offset + item.channel);
  const bool is_adjacent = adjacent[item.channel / VW] && column_step == 1;

  const int count = min((long)rows_each, rows - item.row);
  for (int r = 0; r < count; ++r, in += row_step, out += stride) {
    VECTOR(STORED) stored;
    if (is_adjacent) {
      stored = LOAD(in + columns[0]);
    } else {
      STORED lanes[VW];
      UNROLL for (int lane = 0; lane < VW; ++lane) lanes[lane] = in[columns[lane] * column_step];
      stored = LOAD(lanes);
    }
    const floatv value = fma(CONVERT(float, CONVERT(WIDE, stored) - zeros), gains, offsets);
    store(out, value);
#if CHECKS
    if (ANY(!(fabs(value) <= LIMIT))) atomic_min(first_bad, (int)item.row + r);
#endif
  }
}
