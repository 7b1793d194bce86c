// A source at (x, y) and a height z above the probe gives a site the amplitude alpha / distance^2. Amplitudes say
// little about z, so it is pulled firmly to a usual height; x and y are pulled gently to the centre of mass.
// Lengths are in µm from the spike's own site, and amplitudes relative to that site's.
#define USUAL_HEIGHT 38.0f
#define HEIGHT_PULL 2e-4f
#define PLANE_PULL 1e-5f
#define STEPS 6

typedef struct {
  floatv x, y, z;
} Triple;

typedef struct {
  floatv x, y, amplitude, is_there;
} Sites;

static inline Triple scaled_plus(floatv scale, Triple a, Triple b) {
  const Triple sum = {fma(scale, a.x, b.x), fma(scale, a.y, b.y), fma(scale, a.z, b.z)};
  return sum;
}
static inline floatv inner(Triple a, Triple b) { return fma(a.x, b.x, fma(a.y, b.y, a.z * b.z)); }
static inline Triple outer(Triple a, Triple b) {
  const Triple product = {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
  return product;
}
static inline floatv larger(floatv a, floatv b) { return a > b ? a : b; }

// One Gauss-Newton step from `p`, up to `longest` on each axis, with alpha at its best for each position.
static inline Triple improved(Triple p, Triple start, const Sites* sites, int reach, float longest) {
  const Triple zero = {0.0f, 0.0f, 0.0f};
  floatv ff = 0.0f, af = 0.0f;  // f is the model for alpha = 1, j its gradient, and a the amplitude.
  Triple fj = zero, aj = zero, xj = zero, yj = zero, zj = zero;
  for (int k = 0; k < reach; ++k) {
    const Triple d = {sites[k].x - p.x, sites[k].y - p.y, -p.z};
    const floatv closeness = 1.0f / inner(d, d);
    const floatv f = sites[k].is_there * (USUAL_HEIGHT * USUAL_HEIGHT) * closeness;
    const Triple j = scaled_plus(2.0f * f * closeness, d, zero);
    ff = fma(f, f, ff);
    af = fma(sites[k].amplitude, f, af);
    fj = scaled_plus(f, j, fj);
    aj = scaled_plus(sites[k].amplitude, j, aj);
    xj = scaled_plus(j.x, j, xj);
    yj = scaled_plus(j.y, j, yj);
    zj = scaled_plus(j.z, j, zj);
  }
  const floatv alpha = af / ff;
  const Triple x_pull = {PLANE_PULL, 0.0f, 0.0f}, y_pull = {0.0f, PLANE_PULL, 0.0f}, z_pull = {0.0f, 0.0f, HEIGHT_PULL};
  const Triple hx = scaled_plus(alpha * alpha, scaled_plus(-fj.x / ff, fj, xj), x_pull);
  const Triple hy = scaled_plus(alpha * alpha, scaled_plus(-fj.y / ff, fj, yj), y_pull);
  const Triple hz = scaled_plus(alpha * alpha, scaled_plus(-fj.z / ff, fj, zj), z_pull);
  const Triple pull = {PLANE_PULL * (start.x - p.x), PLANE_PULL * (start.y - p.y), HEIGHT_PULL * (start.z - p.z)};
  const Triple slope = scaled_plus(alpha, scaled_plus(-alpha, fj, aj), pull);

  // By Cramer's rule, this is the step times the determinant.
  const Triple step = {inner(slope, outer(hy, hz)), inner(slope, outer(hz, hx)), inner(slope, outer(hx, hy))};
  const floatv length = larger(fabs(step.x), larger(fabs(step.y), fabs(step.z)));
  p = scaled_plus(1.0f / larger(inner(hx, outer(hy, hz)), length / longest), step, p);
  p.z = larger(p.z, 3.0f);
  return p;
}

// positions[n] = the source of the spike whose `samples` rows start at starts[n].x, on channel c = starts[n].y.
// neighbours[c] has `reach` entries, at most MOST_REACH: c itself first, and padded with -1. A site's amplitude is
// its regression on channel c over those rows.
// Grid: a work-item for each VW spikes, a lane for each.
LONG_KERNEL void locate(global const float* restrict in, long in_at, int stride, global const int2* restrict starts, int count,
                   int samples, global const int* restrict neighbours, int reach, global const float2* restrict places,
                   global float2* restrict positions) {
  const int first = get_global_id(0) * VW;
  if (first >= count) return;
  Sites sites[MOST_REACH];
  for (int lane = 0; lane < VW; ++lane) {
    const int2 start = starts[min(first + lane, count - 1)];
    global const float* rows = in + in_at + (long)start.x * stride;
    global const int* near = neighbours + start.y * reach;
    for (int k = 0; k < reach; k += 4) {
      const int4 listed = vload4(0, near + k);
      const int4 c = listed < 0 ? start.y : listed;
      float4 products = 0.0f;
      for (int t = 0; t < samples; ++t) {
        global const float* row = rows + t * stride;
        products = fma((float4)(row[c.x], row[c.y], row[c.z], row[c.w]), row[start.y], products);
      }
      float sums[4];
      vstore4(products, 0, sums);
      UNROLL for (int i = 0; i < 4; ++i) {
        const bool is_there = near[k + i] >= 0;
        const float2 place = places[is_there ? near[k + i] : start.y] - places[start.y];
        float* own = (float*)(sites + k + i) + lane;
        own[0] = place.x;
        own[VW] = place.y;
        own[2 * VW] = is_there ? sums[i] : 0.0f;
        own[3 * VW] = is_there;
      }
    }
  }

  const floatv unit = 1.0f / sites[0].amplitude;
  floatv mass = 0.0f, x = 0.0f, y = 0.0f;
  for (int k = 0; k < reach; ++k) {
    const floatv a = sites[k].amplitude *= unit;
    const floatv weight = a > 0.0f ? a * a : 0.0f;
    mass += weight;
    x = fma(weight, sites[k].x, x);
    y = fma(weight, sites[k].y, y);
  }
  const Triple start = {x / mass, y / mass, USUAL_HEIGHT};
  Triple p = start;
  // The steps shrink, since beside the probe's edge full ones would swing to and fro for ever.
  float longest = 12.0f;
  for (int step = 0; step < STEPS; ++step, longest *= 0.7f) p = improved(p, start, sites, reach, longest);

  // A spike that shows on no neighbour, or has no finite fit, lies at its own site.
  const intv is_placed = mass > 1.0001f & fabs(p.x) + fabs(p.y) < INFINITY;
  float xs[VW], ys[VW];
  STORE(xs, is_placed ? p.x : 0.0f);
  STORE(ys, is_placed ? p.y : 0.0f);
  for (int lane = 0; lane < min(VW, count - first); ++lane)
    positions[first + lane] = places[starts[first + lane].y] + (float2)(xs[lane], ys[lane]);
}
