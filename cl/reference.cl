// A work-item takes a pool's values at each of TIMES times, eight at once on every device, so its sums have one order
// everywhere. If GATHERED is not 0, it first copies them side by side, into so many floats.

#if GATHERED
#define SPACE private
#else
#define SPACE global
#endif
#define EACH_TIME(t) _Pragma("nounroll") for (int t = 0; t < TIMES; ++t)
#define EIGHT(row, c) (*(SPACE const float8*)((row) + (c)))
#define FOLD(name, type, combine)                  \
  static inline type name(type##8 x) {             \
    const type##4 four = combine(x.lo, x.hi);      \
    const type##2 two = combine(four.lo, four.hi); \
    return combine(two.x, two.y);                  \
  }
#define PLUS(a, b) ((a) + (b))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))
FOLD(sum_of, float, PLUS)
FOLD(count_of, int, PLUS)
FOLD(least_of, float, LESSER)
FOLD(greatest_of, float, GREATER)

// The values from `c` on, in some of the lanes. It reads none beyond the pool, since others may be changing those.
static inline float8 up_to_eight(SPACE const float* row, int c, int channels, float padding) {
  const int8 lanes = (int8)(0, 1, 2, 3, 4, 5, 6, 7);
  if (channels >= 8) {
    const int first = min(c, channels - 8);
    return lanes >= c - first ? vload8(0, row + first) : padding;
  }
  float8 few = padding;
  for (int i = 0; i < channels; ++i) few = lanes == i ? row[i] : few;
  return few;
}

// Runs `add(x, i)` for all of a row's values in eights, padded with `padding`. It has four totals, i = 0 to 3, so
// that one addition need not wait for the last.
#define EACH_EIGHT(add, padding)                                        \
  {                                                                     \
    int c = 0;                                                          \
    _Pragma("nounroll") for (; c + 32 <= channels; c += 32) {           \
      UNROLL for (int i = 0; i < 4; ++i) add(EIGHT(row, c + 8 * i), i); \
    }                                                                   \
    _Pragma("nounroll") for (; c < channels; c += 8) {                  \
      const float8 last = up_to_eight(row, c, channels, padding);       \
      add(last, 0);                                                     \
    }                                                                   \
  }
#define TOTAL(totals, combine) combine(combine(totals[0], totals[1]), combine(totals[2], totals[3]))

// Summed about the first value, so that a common offset costs no precision.
static inline float mean(SPACE const float* row, int channels) {
  float8 sums[4] = {0.0f, 0.0f, 0.0f, 0.0f};
#define ADD_VALUE(x, i) sums[i] += x - row[0]
  EACH_EIGHT(ADD_VALUE, row[0])
  return row[0] + sum_of(TOTAL(sums, PLUS)) / channels;
}

static inline float mean_distance(SPACE const float* row, int channels, float centre) {
  float8 sums[4] = {0.0f, 0.0f, 0.0f, 0.0f};
#define ADD_DISTANCE(x, i) sums[i] += fabs(x - centre)
  EACH_EIGHT(ADD_DISTANCE, centre)
  return sum_of(TOTAL(sums, PLUS)) / channels;
}

static inline int count_up_to(SPACE const float* row, int channels, float pivot) {
  int8 counts[4] = {0, 0, 0, 0};
#define COUNT(x, i) counts[i] -= x <= pivot
  EACH_EIGHT(COUNT, INFINITY)
  return count_of(TOTAL(counts, PLUS));
}

// The greatest value up to the pivot, and the least one above it.
static inline float2 values_around(SPACE const float* row, int channels, float pivot) {
  float8 belows[4] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY}, aboves[4] = {INFINITY, INFINITY, INFINITY, INFINITY};
#define CLOSE_IN(x, i) \
  belows[i] = GREATER(x <= pivot ? x : -INFINITY, belows[i]), aboves[i] = LESSER(x <= pivot ? INFINITY : x, aboves[i])
  EACH_EIGHT(CLOSE_IN, INFINITY)
  return (float2)(greatest_of(TOTAL(belows, GREATER)), least_of(TOTAL(aboves, LESSER)));
}

// For a pivot with exactly half the values up to it. The lower middle value always lies in [low, high].
typedef struct {
  float pivot, low, high;
  int missing;  // From half, up to the pivot.
} Search;

// `around` narrows the bounds. A guess moves by `spacing` for each value that is missing.
static inline Search next_search(Search last, float2 around, float spacing, SPACE const float* row, int channels) {
  Search next;
  next.low = last.missing > 0 ? around.y : last.low;
  next.high = last.missing > 0 ? last.high : around.x;
  const float guess = last.pivot + last.missing * spacing;
  const float middle = 0.5f * (next.low + next.high);
  next.pivot = guess > next.low & guess < next.high ? guess : middle < next.high ? middle : next.low;
  next.missing = (channels + 1) / 2 - count_up_to(row, channels, next.pivot);
  return next;
}

// Guesses take the values to be spaced as in a normal distribution, and need about five rounds. The rows take turns,
// since each round waits for the last. That only sets the speed: after QUICK_ROUNDS, each round moves a bound onto a
// further value of the row, so ties and outliers end with the exact median too.
#define QUICK_ROUNDS 10
static inline void medians(SPACE const float* rows, long step, int channels, float* results) {
  Search searches[TIMES];
  int open[TIMES], open_count = 0;
  EACH_TIME(t) results[t] = mean(rows + t * step, channels);
  const float spacing = 3.0f * mean_distance(rows, channels, results[0]) / channels;
  EACH_TIME(t) {
    const Search start = {results[t], -INFINITY, INFINITY, (channels + 1) / 2 - count_up_to(rows + t * step, channels, results[t])};
    searches[t] = start;
    open[open_count] = t;
    open_count += start.missing != 0;
  }
  for (int round = 0; round < QUICK_ROUNDS && open_count > 0; ++round) {
    const int count = open_count;
    open_count = 0;
    for (int i = 0; i < count; ++i) {
      const int t = TIMES == 1 ? 0 : open[i];
      searches[t] = next_search(searches[t], searches[t].pivot, spacing, rows + t * step, channels);
      open[open_count] = t;
      open_count += searches[t].missing != 0;
    }
  }
  EACH_TIME(t) {
    Search search = searches[t];
    float2 around;
    for (int round = 0; round < channels + QUICK_ROUNDS && search.low < search.high; ++round) {
      around = values_around(rows + t * step, channels, search.pivot);
      if (search.missing == 0) break;
      search = next_search(search, around, round < QUICK_ROUNDS || isinf(search.low + search.high) ? spacing : 0.0f, rows + t * step, channels);
    }
    if (!(search.low < search.high)) around = search.low;
    results[t] = channels % 2 == 1 ? around.x : 0.5f * (around.x + around.y);
  }
}

static inline void means(SPACE const float* rows, long step, int channels, float* results) {
  EACH_TIME(t) results[t] = mean(rows + t * step, channels);
}

// out[t,c] = in[t,c] - what METHOD, means or medians, makes of in[t, the pool of c]. Pool p has the runs of channels
// from starts[p] to starts[p+1], each a first channel and a count. Without GATHERED that is one run, which starts at
// a multiple of 8 unless it is shorter.
// Grid: a work-item for each pool of each TIMES rows.
KERNEL void reference(global const float* in, long in_at, global float* out, long out_at, int rows,
                      int stride, int pools, global const int* restrict starts, global const int2* restrict runs) {
  const uint id = get_global_id(0);
  const long first = id / pools * TIMES;
  if (first >= rows) return;
  in += in_at + first * stride;
  out += out_at + first * stride;
  const int first_run = starts[id % pools], end_run = starts[id % pools + 1];

  float common[TIMES];
#if GATHERED
  float values[TIMES * GATHERED] __attribute__((aligned(32)));
  int count = 0;
  for (int run = first_run; run < end_run; count += runs[run++].y) {
    EACH_TIME(t) {
      global const float* from = in + t * stride + runs[run].x;
      float* to = values + t * GATHERED + count;
      int c = 0;
      for (; c + 8 <= runs[run].y; c += 8) vstore8(vload8(0, from + c), 0, to + c);
      for (; c < runs[run].y; ++c) to[c] = from[c];
    }
  }
  METHOD(values, GATHERED, count, common);
#define SUBTRACT_EIGHT(c) vstore8(vload8(0, in + c) - common[t], 0, out + c)
#else
  METHOD(in + runs[first_run].x, stride, runs[first_run].y, common);
#define SUBTRACT_EIGHT(c) *(global float8*)(out + c) = EIGHT(in, c) - common[t]
#endif

  for (int t = 0; t < min((long)TIMES, rows - first); ++t, in += stride, out += stride) {
    for (int run = first_run; run < end_run; ++run) {
      int c = runs[run].x;
      const int end = c + runs[run].y;
      for (; c + 8 <= end; c += 8) SUBTRACT_EIGHT(c);
      for (; c < end; ++c) out[c] = in[c] - common[t];
    }
  }
}
