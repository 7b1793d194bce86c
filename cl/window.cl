enum Edge { ZEROS, ODD, REFLECT, NEAREST };  // As in stages/edge.h.

// Fills `rows` rows from `first` on, all outside a stream of `samples` rows, from the rows inside it. `at` is the
// offset of the stream's row 0, which need not be in the buffer. Mirrors repeat where the stream is short.
// Grid: a work-item for each row of each vector.
KERNEL void extend(global float* signal, long at, long first, int rows, int width, int stride, long samples, int edge) {
  const Item item = this_item(width, 1);
  if (item.row >= rows) return;
#define ROW(t) (signal + (at + (t)*stride + item.channel))
  const long t = first + item.row;
  const long last = samples - 1;
  const long near = t < 0 ? 0 : last;
  const long inwards = t < 0 ? 1 : -1;
  const long beyond = t < 0 ? -t : t - last;

  floatv value = 0.0f;
  if (edge == NEAREST || (edge != ZEROS && samples == 1)) {
    value = load(ROW(near));
  } else if (edge == REFLECT) {
    const long step = (beyond - 1) % (2 * samples);
    value = load(ROW(near + inwards * min(step, 2 * samples - 1 - step)));
  } else if (edge == ODD) {
    // Two mirrorings give the stream again, raised by twice the difference between its ends.
    const long step = beyond % (2 * last);
    const long turns = (beyond + last - 1) / (2 * last);
    const floatv end = load(ROW(near));
    const bool is_mirrored = step != 0 && step <= last;
    value = load(ROW(near + inwards * min(step, 2 * last - step)));
    if (is_mirrored) value = end + (end - value);
    if (turns > 0) value = fma((floatv)(2 * turns), end - load(ROW(last - near)), value);
  }
  store(ROW(t), value);
}

// to[t,c] = from[t,c], where the two do not overlap. A CPU's driver would copy on one core.
// Grid: a work-item for each row, and with scalars for each channel of it.
KERNEL void copy_rows(global const float* from, long from_at, global float* to, long to_at, int rows, int width, int stride) {
  const int span = VW == 1 ? 1 : width;
  const Item item = this_item(VW == 1 ? width : VW, 1);
  if (item.row >= rows) return;
  const long first = item.row * stride + item.channel;
  for (int c = 0; c < span; c += VW) store(to + to_at + first + c, load(from + from_at + first + c));
}
