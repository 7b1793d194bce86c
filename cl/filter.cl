// A cascade of SECTIONS recursive sections, in the delta form of dsp/iir.h. Bit i of MIRRORED is set where section i
// has the pivot -1, and that of HAS_B1 or HAS_B2 where the coefficient is not 0. Unless SCALES_EACH, the last section
// has the gain of all.

typedef struct {
  float pivot, a1, a2, gain, b1, b2;
  int settling;  // In rows, of this section and those after it.
} Section;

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

// What section i makes of x, without its gain.
static inline floatv filtered(floatv x, int i, Section section, State* first, State* second) {
  const floatv s1 = first->value;
  const floatv s2 = second->value;
  const floatv w = COMPENSATED ? x - fma(section.a1, s1, section.a2 * s2) : fma(-section.a1, s1, fma(-section.a2, s2, x));
  *second = advanced(*second, MIRRORED >> i & 1, s1);
  *first = advanced(*first, MIRRORED >> i & 1, w);
  const floatv y = HAS_B1 >> i & 1 ? fma(section.b1, s1, w) : w;
  return HAS_B2 >> i & 1 ? fma(section.b2, second->value, y) : y;
}

// Each section takes so many rows before the next one does. A GPU keeps them all in registers.
#define BATCH 32
#if VW == 1
#define EACH_ROW UNROLL
#else
#define EACH_ROW _Pragma("unroll 2")
#endif
#define EACH_VECTOR(v) UNROLL for (int v = 0; v < VECTORS; ++v)
#define STRANDS (VECTORS * FOLDS)

enum Leg { LEAD_IN, TILE, LEAD_OUT, LEAD_OUT_BACK, TILE_BACK };

// Filters tiles of `tile` rows, each from rest, `warm` rows before it; with ZERO_PHASE, also back from `warm` rows
// after it. The first value read is taken off all the others, so that an offset costs no precision, and comes back
// times `dc_gain`. `tile` and `warm` are multiples of BATCH. `spare` has `warm` rows for each tile.
// A strand is PART channels of one tile. Grid: a work-item for each STRANDS strands; the last may repeat one.
LONG_KERNEL void filter(global const float* in, long in_at, global float* out, long out_at, int strands, int width,
                        int stride, constant Section* sections, int tile, int warm, float dc_gain, global float* spare) {
  if (get_global_id(0) * STRANDS >= strands) return;
  in += in_at;
  out += out_at;
  long in_tile[STRANDS], in_spare[STRANDS];
  UNROLL for (int i = 0; i < STRANDS; ++i) {
    const int strand = min((int)get_global_id(0) * STRANDS + i, strands - 1);
    const long index = strand / (width / PART), channel = strand % (width / PART) * PART;
    in_tile[i] = index * tile * stride + channel;
    in_spare[i] = index * warm * stride + channel;
  }
  const int last_leg = ZERO_PHASE ? TILE_BACK : TILE;

  State first[SECTIONS][VECTORS], second[SECTIONS][VECTORS];
  _Pragma("nounroll") for (int leg = LEAD_IN; leg <= last_leg; ++leg) {
    const bool is_tile = leg == TILE || leg == TILE_BACK;
    const bool starts = leg == LEAD_IN || leg == LEAD_OUT_BACK;
    const bool is_back = leg >= LEAD_OUT_BACK;
    const long count = is_tile ? tile : warm;
    const long step = is_back ? -stride : stride;
    global float* to = (is_tile ? out : spare) + (is_back ? (count - 1) * stride : 0);
    global const float* from = is_back ? to : in + (long)(leg == LEAD_IN ? -warm : leg == TILE ? 0 : tile) * stride;
    long from_at[STRANDS], to_at[STRANDS];
    UNROLL for (int i = 0; i < STRANDS; ++i) {
      from_at[i] = leg == LEAD_OUT_BACK ? in_spare[i] : in_tile[i];
      to_at[i] = is_tile ? in_tile[i] : in_spare[i];
    }
    floatv before[VECTORS], after[VECTORS];
    EACH_VECTOR(v) {
      const floatv level = load_parts(in - (long)warm * stride, in_tile + v * FOLDS);
      before[v] = is_back ? 0.0f : level;
      after[v] = leg == last_leg ? dc_gain * level : 0.0f;
      if (!starts) continue;
      const State rest = {0.0f, 0.0f};
      UNROLL for (int i = 0; i < SECTIONS; ++i) first[i][v] = second[i][v] = rest;
    }

    for (long t = 0; t < count; t += BATCH, from += BATCH * step, to += BATCH * step) {
      floatv x[BATCH][VECTORS];
      UNROLL for (int i = 0; i < SECTIONS; ++i) {
        const Section section = sections[i];
        // Where only the states count, a quick section need not start so early.
        if (i > 0 && starts && count - t - BATCH >= section.settling) break;
        EACH_ROW for (int r = 0; r < BATCH; ++r) {
          if (i == 0) EACH_VECTOR(v) x[r][v] = load_parts(from + r * step, from_at + v * FOLDS) - before[v];
          EACH_VECTOR(v) {
            // The sections take turns to ask for the next batch's lines.
            const int turn = v * VW % LINE == 0 ? 2 * v * VW / LINE : -2;
            if (turn % SECTIONS == i && turn >= 0) FORESEE(from + (r + BATCH) * step + from_at[v * FOLDS]);
            if ((turn + 1) % SECTIONS == i && turn >= 0) FORESEE(to + (r + BATCH) * step + to_at[v * FOLDS]);
            const floatv y = filtered(x[r][v], i, section, &first[i][v], &second[i][v]);
            if (i < SECTIONS - 1) x[r][v] = SCALES_EACH ? section.gain * y : y;
            else store_parts(to + r * step, to_at + v * FOLDS, fma(y, section.gain, after[v]));
          }
        }
      }
    }
  }
}
