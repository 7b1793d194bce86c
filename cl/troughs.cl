typedef struct {
  int row, channel;
  float value;  // Going in, it is -1 or 1, or a signed 0 to stay on its channel. Coming out, it is the signal at the trough.
} Point;

// Moves each point to the deepest trough (or, for a positive point, the highest crest) within `slack` rows on the
// channels of neighbours[c], which has `reach` entries padded with -1. Depth is in[t,c] * scales[c]. Only a turning
// point counts, so that the flank of a larger spike does not draw a smaller one away. With none, the point stays.
// Grid: a work-item for each point.
KERNEL void find_troughs(global const float* restrict in, long in_at, int stride, global const float* restrict scales,
                         int slack, global const int* restrict neighbours, int reach, global Point* restrict points,
                         int count) {
  if (get_global_id(0) >= count) return;
  const Point start = points[get_global_id(0)];
  const float sign = signbit(start.value) ? -1.0f : 1.0f;
  in += in_at;

  Point best = {start.row, start.channel, in[(long)start.row * stride + start.channel]};
  float deepest = 0.0f;
  // The point's own channel goes first, and so keeps a tie.
  for (int i = -1; i < (start.value == 0.0f ? 0 : reach); ++i) {
    const int c = i < 0 ? start.channel : neighbours[start.channel * reach + i];
    if (c < 0) break;
    for (int t = start.row - slack; t <= start.row + slack; ++t) {
      global const float* x = in + ((long)t * stride + c);
      const float depth = sign * x[0] * scales[c];
      if (depth > deepest && sign * x[0] >= sign * x[-stride] && sign * x[0] >= sign * x[stride]) {
        const Point better = {t, c, x[0]};
        best = better;
        deepest = depth;
      }
    }
  }
  points[get_global_id(0)] = best;
}
