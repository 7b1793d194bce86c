// Adding this leaves a small value's nearest integer in the low bits.
#define ROUNDER 0x1.8p23f

// PoCL's vstore() writes short values one by one.
typedef struct __attribute__((packed)) {
  VECTOR(STORED) values;
} Unaligned;

// With ROUNDS, that is x * scale as the nearest int16, and `misfits` counts the lanes that did not fit.
static inline VECTOR(STORED) stored(floatv x, float scale, intv* misfits) {
#if ROUNDS
  x *= scale;
  x = x > -40000.0f ? x : -40000.0f;
  const intv rounded = VECTOR(as_int)((x < 40000.0f ? x : 40000.0f) + ROUNDER) - as_int(ROUNDER);
  const intv fitted = clamp(rounded, (intv)-32768, (intv)32767);
  *misfits += (fitted != rounded) & 1;
  return CONVERT(STORED, fitted);
#else
  return x;
#endif
}

// out[t * row_step + c * column_step] = in[t,c], as STORED. *clamped counts the values that did not fit. `in` need not
// be aligned.
// Grid: a work-item for each `rows_each` rows of each vector.
KERNEL void pack(global const float* restrict in, long in_at, global STORED* restrict out, int rows, int rows_each,
                 int channels, int stride, long row_step, long column_step, float scale, global int* clamped) {
  const Item item = this_item(channels + VW - 1, rows_each);
  if (item.row >= rows) return;
  in += in_at + item.row * stride;
  out += item.row * row_step;
  FORESEE_SHARE(in + rows_each * stride, item.channel, ROWS);
  if (column_step == 1) FORESEE_SHARE(out + 2 * rows_each * row_step, item.channel, ROWS);
  in += item.channel;
  out += item.channel * column_step;
  const int lanes = min(VW, channels - item.channel);
  const int count = min((long)rows_each, rows - item.row);
  intv misfits = 0;

  if (lanes == VW && column_step == 1) {
    for (int r = 0; r < count; ++r, in += stride, out += row_step)
      ((global Unaligned*)out)->values = stored(LOAD(in), scale, &misfits);
  } else {
    for (int r = 0; r < count; ++r, in += stride, out += row_step) {
      FORESEE(in + 2 * VW);
      STORED values[VW];
      STORE(values, stored(LOAD(in), scale, &misfits));
      UNROLL for (int lane = 0; lane < VW; ++lane) {
        if (lane < lanes) out[lane * column_step] = values[lane];
      }
    }
  }

  if (ANY(misfits != 0)) {
    int counts[VW];
    STORE(counts, misfits);
    for (int lane = 0; lane < lanes; ++lane) atomic_add(clamped, counts[lane]);
  }
}
