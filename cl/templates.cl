// Matching templates near single points. A work-group cuts a patch out of the signal, PATCH rows on the channels near
// its point, and takes the spikes accepted so far off it. The signal itself is never changed, so no order matters.
// The group's TEAM work-items share out the channels, and then the templates; on a CPU, it is a team of one.
//
// On each channel, a waveform is described by eight components, which are one float8 on every device.
// Times are in quarters of a sample where they are called so.
#define TEAM_KERNEL kernel __attribute__((reqd_work_group_size(TEAM, 1, 1)))
#define MY_SHARE(index, first, end) (int index = (first) + get_local_id(0); index < (end); index += TEAM)
#define PATCH 32
#define OCTETS (PATCH / 8)

typedef struct {
  int row, channel;
  int first_spike;  // No earlier spike reaches the patch.
} Point;

typedef struct {
  int quarter, unit, home;
  float amplitude;
} Spike;

// `near` is [channels][reach], padded with -1: the channels of a patch, nearest first. slots[a * channels + b] is the
// place of b in near[a], or else `reach`. A template has reach + 1 entries: near[its home], and then zeros.
// `shapes` is [4][8][span]: for each quarter's delay, the components' waveforms, centred and padded with zeros.
#define PATCH_PARAMETERS                                                                                          \
  global const float *restrict in, long in_at, int stride, global const Point *restrict points,                   \
      global const Spike *restrict spikes, int spike_count, int channels, int reach, global const int *restrict near, \
      global const uchar *restrict slots, global const float *restrict scales, global const float8 *restrict templates, \
      global const float *restrict shapes, int span, global const int *restrict summed, int summed_reach,         \
      global const float2 *restrict weights
#define PATCH_ARGUMENTS \
  in, in_at, stride, points, spikes, spike_count, channels, reach, near, slots, scales, templates, shapes, span, summed, summed_reach, weights

static inline float sum_of(float8 x) {
  const float4 four = x.lo + x.hi;
  const float2 two = four.lo + four.hi;
  return two.x + two.y;
}

// The sum over p of rows[p] * x[p].
static inline float8 combined(global const float8* rows, float8 x) {
  return fma(rows[0], x.s0, fma(rows[1], x.s1, fma(rows[2], x.s2, rows[3] * x.s3))) +
         fma(rows[4], x.s4, fma(rows[5], x.s5, fma(rows[6], x.s6, rows[7] * x.s7)));
}

// Fills patch[k][:] from row `first` on, in noise units, and returns the number of its channels.
static inline int cut_patch(PATCH_PARAMETERS, Point point, int first, local float8 patch[][OCTETS]) {
  near += point.channel * reach;
  in += in_at + (long)first * stride;
  int size = 0;
  while (size < reach && near[size] >= 0) ++size;
  for MY_SHARE(k, 0, size) {
    global const float* x = in + near[k];
    const float scale = scales[near[k]];
    const long s = stride;
    for (int i = 0; i < OCTETS; ++i, x += 8 * s)
      patch[k][i] = scale * (float8)(x[0], x[s], x[2 * s], x[3 * s], x[4 * s], x[5 * s], x[6 * s], x[7 * s]);
  }
  for (int n = point.first_spike; n < spike_count; ++n) {
    const Spike spike = spikes[n];
    const int offset = span / 2 + first - (spike.quarter >> 2);
    if (offset < 0) break;
    if (offset > span - PATCH) continue;
    global const float* shape = shapes + (spike.quarter & 3) * 8 * span + offset;
    for MY_SHARE(k, 0, size) {
      const int slot = slots[spike.home * channels + near[k]];
      if (slot == reach) continue;
      float sizes[8];
      vstore8(-spike.amplitude * templates[spike.unit * (reach + 1) + slot], 0, sizes);
      UNROLL for (int i = 0; i < OCTETS; ++i) {
        float8 rest = patch[k][i];
        UNROLL for (int p = 0; p < 8; ++p) rest = fma(vload8(i, shape + p * span), sizes[p], rest);
        patch[k][i] = rest;
      }
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return size;
}

// The matched scores of channel `c` for one octet of a patch around `centre`, less what lies outside the patch.
// summed[c] lists the channels of its sums, padded with -1, and `weights` has theirs for each of the two widths.
static inline float8 matched_scores(PATCH_PARAMETERS, int centre, int c, local float8 patch[][OCTETS], int octet) {
  float8 narrow = 0.0f, wide = 0.0f;
  for (int i = c * summed_reach; i < (c + 1) * summed_reach && summed[i] >= 0; ++i) {
    const int slot = slots[centre * channels + summed[i]];
    if (slot == reach) continue;
    narrow = fma(patch[slot][octet], weights[i].x, narrow);
    wide = fma(patch[slot][octet], weights[i].y, wide);
  }
  return STRENGTH(wide) > STRENGTH(narrow) ? wide : narrow;
}

// `filters` is [PATCH]: what each row adds to the components.
static inline float8 components_of(local const float8* octets, global const float8* filters) {
  float8 sum = 0.0f;
  UNROLL for (int i = 0; i < OCTETS; ++i) sum += combined(filters + 8 * i, octets[i]);
  return sum;
}

// Where a parabola through three values peaks, from -1 to 1.
static inline float vertex(float before, float middle, float after) {
  const float bend = 2.0f * middle - before - after;
  return bend > 0.0f ? clamp(0.5f * (after - before) / bend, -1.0f, 1.0f) : after > before ? 1.0f : -1.0f;
}

// A described patch starts so far before its point, which is then lane 4 of octet 1.
#define LEAD 12
// advances[(MOST_QUARTERS + q) * 8 + p] is component p of a waveform that lies q quarters late, moved back.
#define MOST_QUARTERS 16
#define ADVANCED(x, quarters) combined(advances + (MOST_QUARTERS + (quarters)) * 8, x)

// features[n] is [reach]: the components at point n, moved to where its matched score peaks between samples.
// Grid: a work-group for each point, as for all kernels here.
TEAM_KERNEL void describe(PATCH_PARAMETERS, global const float8* restrict filters, global const float8* restrict advances,
                          global float8* restrict features) {
  const Point point = points[get_group_id(0)];
  local float8 patch[MOST_REACH][OCTETS];
  const int size = cut_patch(PATCH_ARGUMENTS, point, point.row - LEAD, patch);
  const float8 scores = STRENGTH(matched_scores(PATCH_ARGUMENTS, point.channel, point.channel, patch, 1));
  const int late = convert_int_rte(4.0f * vertex(scores.s3, scores.s4, scores.s5));
  for MY_SHARE(k, 0, reach)
    features[get_group_id(0) * reach + k] = k < size ? ADVANCED(components_of(patch[k], filters), late) : 0.0f;
}

typedef struct {
  int unit, late;  // The best template, or -1, and its quarters after the point.
  float amplitude, gain;
  float matched;  // The matched score, with its sign.
  float energy;   // Of the components on the nearest channels.
} Match;

static inline bool is_better(float gain, int unit, Match best) { return gain > best.gain || (gain == best.gain && unit < best.unit); }

#define SHIFTS 5  // Two samples apart.

// matches[n] = what is left at point n, and how well the templates that are listed for its channel fit that: those of
// `rivals` from rival_starts[c] to rival_starts[c+1], each a unit and its home. The gain is twice the log of the odds:
// the energy explained, less `stiffness` * (amplitude - 1)^2, plus the template's prior.
TEAM_KERNEL void match(PATCH_PARAMETERS, global const float8* restrict filters, global const float8* restrict advances,
                       global const int* restrict cores, global const int* restrict rival_starts,
                       global const int2* restrict rivals, int tries_templates, global const float* restrict priors,
                       float stiffness, global Match* restrict matches) {
  const Point point = points[get_group_id(0)];
  local float8 patch[MOST_REACH][OCTETS];
  const int size = cut_patch(PATCH_ARGUMENTS, point, point.row - LEAD, patch);
  local float8 shifted[MOST_REACH][SHIFTS];
  for MY_SHARE(k, 0, tries_templates ? size : cores[point.channel]) {
    const float8 x = components_of(patch[k], filters);
    UNROLL for (int z = 0; z < SHIFTS; ++z) shifted[k][z] = z == SHIFTS / 2 ? x : ADVANCED(x, 8 * (z - SHIFTS / 2));
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  Match best = {-1, 0, 0.0f, 0.0f, 0.0f, 0.0f};
  for MY_SHARE(i, rival_starts[point.channel], rival_starts[point.channel + tries_templates]) {
    const int2 rival = rivals[i];
    float8 products[SHIFTS], squares = 0.0f;
    UNROLL for (int z = 0; z < SHIFTS; ++z) products[z] = 0.0f;
    for (int k = 0; k < size; ++k) {
      const float8 x = templates[rival.x * (reach + 1) + slots[rival.y * channels + near[point.channel * reach + k]]];
      squares = fma(x, x, squares);
      UNROLL for (int z = 0; z < SHIFTS; ++z) products[z] = fma(x, shifted[k][z], products[z]);
    }
    float sums[SHIFTS];
    UNROLL for (int z = 0; z < SHIFTS; ++z) sums[z] = sum_of(products[z]);
    const int z = sums[1] > sums[2] && sums[1] > sums[3] ? 1 : sums[3] > sums[2] ? 3 : 2;
    const float d = vertex(sums[z - 1], sums[z], sums[z + 1]);
    const float product = sums[z] + 0.5f * d * (sums[z + 1] - sums[z - 1] + d * (sums[z + 1] + sums[z - 1] - 2.0f * sums[z]));
    const float square = sum_of(squares);
    const float amplitude = clamp((product + stiffness) / (square + stiffness), LEAST_AMPLITUDE, MOST_AMPLITUDE);
    const float gain = amplitude * (2.0f * product - amplitude * square) - stiffness * (amplitude - 1.0f) * (amplitude - 1.0f) + priors[rival.x];
    if (!is_better(gain, rival.x, best)) continue;
    best.unit = rival.x;
    best.late = convert_int_rte(8.0f * (z - SHIFTS / 2 + d));
    best.amplitude = amplitude;
    best.gain = gain;
  }
  local Match bests[TEAM];
  bests[get_local_id(0)] = best;
  barrier(CLK_LOCAL_MEM_FENCE);

  if (get_local_id(0) == 0) {
    for (int i = 1; i < TEAM; ++i) {
      if (is_better(bests[i].gain, bests[i].unit, best)) best = bests[i];
    }
    float8 energy = 0.0f;
    for (int k = 0; k < cores[point.channel]; ++k) energy = fma(shifted[k][SHIFTS / 2], shifted[k][SHIFTS / 2], energy);
    best.energy = sum_of(energy);
    best.matched = matched_scores(PATCH_ARGUMENTS, point.channel, point.channel, patch, 1).s4;
    matches[get_group_id(0)] = best;
  }
}

typedef struct {
  int row, channel;
  float value;
} Peak;

// peaks[n] = the strongest matched score in the patch centred on point n that is a peak in time, and above `least`.
// With none, its value is 0.
TEAM_KERNEL void search(PATCH_PARAMETERS, float least, global Peak* restrict peaks) {
  const Point point = points[get_group_id(0)];
  local float8 patch[MOST_REACH][OCTETS];
  const int size = cut_patch(PATCH_ARGUMENTS, point, point.row - PATCH / 2, patch);
  local Peak bests[MOST_REACH];
  for MY_SHARE(k, 0, size) {
    const Peak none = {0, 0, 0.0f};
    bests[k] = none;
    const int c = near[point.channel * reach + k];
    float scores[PATCH];
    int8 is_high = 0;
    UNROLL for (int i = 0; i < OCTETS; ++i) {
      const float8 octet = matched_scores(PATCH_ARGUMENTS, point.channel, c, patch, i);
      is_high |= STRENGTH(octet) > least;
      vstore8(octet, i, scores);
    }
    if (!any(is_high)) continue;
    for (int t = 1; t < PATCH - 1; ++t) {
      const float strength = STRENGTH(scores[t]);
      if (strength <= max(least, fabs(bests[k].value)) || strength < STRENGTH(scores[t - 1]) || strength < STRENGTH(scores[t + 1])) continue;
      const Peak better = {point.row - PATCH / 2 + t, c, scores[t]};
      bests[k] = better;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  if (get_local_id(0) == 0) {
    int best = 0;
    for (int k = 1; k < size; ++k) best = fabs(bests[k].value) > fabs(bests[best].value) ? k : best;
    peaks[get_group_id(0)] = bests[best];
  }
}
