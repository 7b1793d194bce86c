// out[t * row_step + c * column_step] = in[t,c], as STORED. With ROUNDS, that is in[t,c] * scale, rounded to the
// nearest int16, and *clamped counts the values that did not fit. `in` need not be aligned.
// Grid: a work-item for each ROWS rows of each vector.
KERNEL void pack(global const float* restrict in, long in_at, global STORED* restrict out, int rows, int channels,
                 int stride, long row_step, long column_step, float scale, global int* clamped) {
  const Item item = this_item(channels + VW - 1, ROWS);
  if (item.row >= rows) return;
  in += in_at + item.row * stride + item.channel;
  out += item.row * row_step + item.channel * column_step;
  const int lanes = min(VW, channels - item.channel);
  intv misfits = 0;

  const int count = min((long)ROWS, rows - item.row);
  for (int r = 0; r < count; ++r, in += stride, out += row_step) {
    floatv value = LOAD(in);
#if ROUNDS
    const floatv rounded = rint(value * scale);
    value = rounded > 32767.0f ? 32767.0f : rounded >= -32768.0f ? rounded : -32768.0f;
    misfits += (value != rounded) & 1;
#endif
    const VECTOR(STORED) stored = CONVERT(STORED, value);
    if (lanes == VW && column_step == 1) {
      STORE(out, stored);
    } else {
      STORED values[VW];
      STORE(values, stored);
      for (int lane = 0; lane < lanes; ++lane) out[lane * column_step] = values[lane];
    }
  }

  if (ANY(misfits != 0)) {
    int counts[VW];
    STORE(counts, misfits);
    for (int lane = 0; lane < lanes; ++lane) atomic_add(clamped, counts[lane]);
  }
}
