// A work-item takes a pool's values at one time, eight at once on every device and then the rest one by one, so its
// sums have one order everywhere. If GATHERED is not 0, it first copies them side by side, into so many floats.

#if GATHERED
#define SPACE private
#else
#define SPACE global
#endif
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

// Summed about the first value, so that a common offset costs no precision.
static inline float mean(SPACE const float* row, int channels) {
  float8 sums = 0.0f;
  int c = 0;
  for (; c + 8 <= channels; c += 8) sums += EIGHT(row, c) - row[0];
  float sum = sum_of(sums);
  for (; c < channels; ++c) sum += row[c] - row[0];
  return row[0] + sum / channels;
}

static inline float mean_distance(SPACE const float* row, int channels, float centre) {
  float8 sums = 0.0f;
  int c = 0;
  for (; c + 8 <= channels; c += 8) sums += fabs(EIGHT(row, c) - centre);
  float sum = sum_of(sums);
  for (; c < channels; ++c) sum += fabs(row[c] - centre);
  return sum / channels;
}

static inline int count_up_to(SPACE const float* row, int channels, float pivot) {
  int8 counts = 0;
  int c = 0;
  for (; c + 8 <= channels; c += 8) counts -= EIGHT(row, c) <= pivot;
  int count = count_of(counts);
  for (; c < channels; ++c) count += row[c] <= pivot;
  return count;
}

// The greatest value up to the pivot, and the least one above it.
static inline float2 values_around(SPACE const float* row, int channels, float pivot) {
  float8 belows = -INFINITY, aboves = INFINITY;
  int c = 0;
  for (; c + 8 <= channels; c += 8) {
    const float8 x = EIGHT(row, c);
    belows = GREATER(x <= pivot ? x : -INFINITY, belows);
    aboves = LESSER(x <= pivot ? INFINITY : x, aboves);
  }
  float below = greatest_of(belows), above = least_of(aboves);
  for (; c < channels; ++c) {
    below = GREATER(row[c] <= pivot ? row[c] : -INFINITY, below);
    above = LESSER(row[c] <= pivot ? INFINITY : row[c], above);
  }
  return (float2)(below, above);
}

// Looks for a pivot with exactly half the values up to it. Each guess moves by the count's error times the spacing
// that a normal distribution would have, which takes about five rounds. That only sets the speed: the lower middle
// value always lies in [low, high], and after QUICK_ROUNDS each round moves a bound onto a further value of the row,
// so ties and outliers end with the exact median too.
#define QUICK_ROUNDS 6
static inline float median(SPACE const float* row, int channels) {
  const int half_count = (channels + 1) / 2;
  float pivot = mean(row, channels);
  const float spacing = 3.0f * mean_distance(row, channels, pivot) / channels;
  float low = -INFINITY, high = INFINITY;

  for (int round = 0; round < QUICK_ROUNDS + channels + 2 && low < high; ++round) {
    const int missing = half_count - count_up_to(row, channels, pivot);
    float2 around = pivot;
    if (missing == 0 || round >= QUICK_ROUNDS) around = values_around(row, channels, pivot);
    if (missing == 0) return channels % 2 == 1 ? around.x : 0.5f * (around.x + around.y);
    low = missing > 0 ? around.y : low;
    high = missing > 0 ? high : around.x;
    const float guess = pivot + missing * spacing;
    const float middle = 0.5f * (low + high);
    pivot = guess > low && guess < high && round < 2 * QUICK_ROUNDS ? guess : middle < high ? middle : low;
  }
  return low;
}

// out[t,c] = in[t,c] - METHOD(in[t, the pool of c]), where METHOD is mean or median. Pool p has the runs of channels
// from starts[p] to starts[p+1], each a first channel and a count. Without GATHERED that is one run, which starts at
// a multiple of 8 unless it is shorter.
// Grid: a work-item for each pool of each row.
KERNEL void reference(global const float* restrict in, long in_at, global float* restrict out, long out_at, int rows,
                      int stride, int pools, global const int* restrict starts, global const int2* restrict runs) {
  const uint id = get_global_id(0);
  const long t = id / pools;
  if (t >= rows) return;
  in += in_at + t * stride;
  out += out_at + t * stride;
  const int first_run = starts[id % pools], end_run = starts[id % pools + 1];

#if GATHERED
  float values[GATHERED] __attribute__((aligned(32)));
  int count = 0;
  for (int run = first_run; run < end_run; ++run) {
    int c = runs[run].x;
    const int end = c + runs[run].y;
    for (; c + 8 <= end; c += 8, count += 8) vstore8(vload8(0, in + c), 0, values + count);
    for (; c < end; ++c) values[count++] = in[c];
  }
  const float common = METHOD(values, count);
#define SUBTRACT_EIGHT(c) vstore8(vload8(0, in + c) - common, 0, out + c)
#else
  const float common = METHOD(in + runs[first_run].x, runs[first_run].y);
#define SUBTRACT_EIGHT(c) *(global float8*)(out + c) = EIGHT(in, c) - common
#endif

  for (int run = first_run; run < end_run; ++run) {
    int c = runs[run].x;
    const int end = c + runs[run].y;
    for (; c + 8 <= end; c += 8) SUBTRACT_EIGHT(c);
    for (; c < end; ++c) out[c] = in[c] - common;
  }
}
