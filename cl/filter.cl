// A cascade of SECTIONS recursive sections, in the delta form of dsp/iir.h. Bit i of MIRRORED is set where section i
// has the pivot -1.

typedef struct {
  float pivot, a1, a2, b0, b1, b2;
} Section;

// Spread over the lanes once, so that the loop need not do it for every sample.
typedef struct {
  floatv a1, a2, b0, b1, b2;
} Coefficients;

// With COMPENSATED, a state also keeps what rounding dropped. A slow filter's steps are so small beside its state
// that they would otherwise be lost.
typedef struct {
  floatv value, dropped;
} State;

static inline State advanced(State state, bool is_mirrored, floatv step) {
  const floatv start = is_mirrored ? -state.value : state.value;
#if COMPENSATED
  step += is_mirrored ? -state.dropped : state.dropped;
  state.dropped = step - ((start + step) - start);
#endif
  state.value = start + step;
  return state;
}

static inline floatv filtered(floatv x, const Coefficients* sections, State* first, State* second) {
  UNROLL for (int i = 0; i < SECTIONS; ++i) {
    const floatv s1 = first[i].value;
    const floatv s2 = second[i].value;
    const floatv w = x + fma(sections[i].a1, s1, sections[i].a2 * s2);
    x = fma(sections[i].b0, w, fma(sections[i].b1, s1, sections[i].b2 * s2));
    second[i] = advanced(second[i], MIRRORED >> i & 1, s1);
    first[i] = advanced(first[i], MIRRORED >> i & 1, w);
  }
  return x;
}

// Rows loaded ahead of the arithmetic. A CPU does that by itself, and has no registers to spare.
#define BATCH (VW == 1 ? 16 : 1)

enum Leg { LEAD_IN, TILE, LEAD_OUT, LEAD_OUT_BACK, TILE_BACK };

// Filters tiles of `tile` rows, each from rest, `warm` rows before it; with ZERO_PHASE, also back from `warm` rows
// after it. The first value read is taken off all the others, so that an offset costs no precision, and comes back
// times `dc_gain`. `rows`, `tile` and `warm` are multiples of 16. `spare` has `warm` rows for each tile.
// Grid: a work-item for each tile of each vector.
LONG_KERNEL void filter(global const float* in, long in_at, global float* out, long out_at, int rows, int width, int stride,
                   constant Section* table, int tile, int warm, float dc_gain, global float* spare) {
  const Item item = this_item(width, tile);
  if (item.row >= rows) return;
  in += in_at + item.row * stride + item.channel;
  out += out_at + item.row * stride + item.channel;
  spare += item.row / tile * warm * stride + item.channel;
  const long length = min((long)tile, rows - item.row);
  const floatv level = load(in - (long)warm * stride);
  const int last_leg = ZERO_PHASE ? TILE_BACK : TILE;

  Coefficients sections[SECTIONS];
  UNROLL for (int i = 0; i < SECTIONS; ++i) {
    const Coefficients spread = {-table[i].a1, -table[i].a2, table[i].b0, table[i].b1, table[i].b2};
    sections[i] = spread;
  }
  State first[SECTIONS], second[SECTIONS];
  _Pragma("nounroll") for (int leg = LEAD_IN; leg <= last_leg; ++leg) {
    if (leg == LEAD_IN || leg == LEAD_OUT_BACK) {
      const State rest = {0.0f, 0.0f};
      UNROLL for (int i = 0; i < SECTIONS; ++i) first[i] = second[i] = rest;
    }
    const bool is_tile = leg == TILE || leg == TILE_BACK;
    const bool is_back = leg >= LEAD_OUT_BACK;
    const long count = is_tile ? length : warm;
    const long step = is_back ? -stride : stride;
    global float* to = (is_tile ? out : spare) + (is_back ? (count - 1) * stride : 0);
    global const float* from = is_back ? to : in + (leg == LEAD_IN ? -warm : leg == TILE ? 0 : length) * stride;
    const floatv before = is_back ? 0.0f : level;
    const floatv after = leg == last_leg ? dc_gain * level : 0.0f;

    for (long t = 0; t < count; t += BATCH, from += BATCH * step, to += BATCH * step) {
      FORESEE(from + 12 * step);
      FORESEE(to + 12 * step);
      floatv x[BATCH];
      UNROLL for (int r = 0; r < BATCH; ++r) x[r] = load(from + r * step);
      UNROLL for (int r = 0; r < BATCH; ++r) {
        store(to + r * step, filtered(x[r] - before, sections, first, second) + after);
      }
    }
  }
}
