// out[n,t,k] = in[starts[n].x + t, neighbours[starts[n].y][k]] for t below `samples`, or 0 where the neighbour is -1.
// Grid: a work-item for each sample of each waveform.
KERNEL void cut(global const float* restrict in, long in_at, int stride, global const int2* restrict starts, int count,
                int samples, global const int* restrict neighbours, int reach, global float* restrict out) {
  const uint id = get_global_id(0);
  if (id / samples >= count) return;
  const int2 start = starts[id / samples];
  in += in_at + (long)(id % samples) * stride;
  const int2 next = starts[min((int)(id / samples) + 1, count - 1)];
  FORESEE(in + (long)next.x * stride + neighbours[next.y * reach]);
  FORESEE(in + (long)next.x * stride + neighbours[next.y * reach + reach - 1]);
  in += (long)start.x * stride;
  neighbours += start.y * reach;
  out += (long)id * reach;
  for (int k = 0; k < reach; ++k) out[k] = neighbours[k] < 0 ? 0.0f : in[neighbours[k]];
}
