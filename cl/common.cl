// Goes before every other kernel file.
//
// A signal is float [rows][stride]. Of each row, the first `width` values are computed: the channels, and zeros up
// to a multiple of VW. A buffer comes with the offset of its first row (`in`, `in_at`), and has at least ROWS spare
// rows at its end, so that a work-item may read and write a whole block of ROWS.
//
// Grids have one dimension, and may be larger than the work. Multiply-adds are written as fma() and nothing else is
// fused, so that a result has the same bits at every vector width.

#pragma OPENCL FP_CONTRACT OFF

#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
#define LONG_KERNEL kernel __attribute__((reqd_work_group_size(LONG_GROUP_SIZE, 1, 1)))
#define UNROLL _Pragma("unroll")
#define PASTE_NOW(a, b) a##b
#define PASTE(a, b) PASTE_NOW(a, b)

// VECTOR(short) holds VW adjacent channels. LOAD and STORE take any address.
#if VW == 1
#define VECTOR(name) name
#define LOAD(pointer) (*(pointer))
#define STORE(pointer, value) (*(pointer) = (value))
#define ANY(condition) (condition)
#else
#define VECTOR(name) PASTE(name, VW)
#define LOAD(pointer) VECTOR(vload)(0, pointer)
#define STORE(pointer, value) VECTOR(vstore)(value, 0, pointer)
#define ANY(condition) any(condition)
#endif
#define CONVERT(type, value) VECTOR(PASTE(convert_, type))(value)

typedef VECTOR(float) floatv;
typedef VECTOR(int) intv;

// These two need a channel that is a multiple of VW.
static inline floatv load(global const float* pointer) { return *(global const floatv*)pointer; }
static inline void store(global float* pointer, floatv value) { *(global floatv*)pointer = value; }

// A signal narrower than a vector still fills it: PART lanes are its channels, and FOLDS parts come from other rows.
#ifndef PART
#define PART VW
#endif
#define FOLDS (VW / PART)
#if PART == 1
typedef float Part;
#else
typedef PASTE(float, PART) Part;
#endif
typedef union {
  floatv whole;
  Part parts[FOLDS];
} Folded;

static inline floatv load_parts(global const float* pointer, const long* offsets) {
  Folded value;
  UNROLL for (int i = 0; i < FOLDS; ++i) value.parts[i] = *(global const Part*)(pointer + offsets[i]);
  return value.whole;
}
static inline void store_parts(global float* pointer, const long* offsets, floatv whole) {
  const Folded value = {whole};
  UNROLL for (int i = 0; i < FOLDS; ++i) *(global Part*)(pointer + offsets[i]) = value.parts[i];
}

#define LINE 16  // Floats in a CPU's cache line.

// A CPU does not foresee loads that each lie on another page. PoCL's own prefetch() does nothing.
#if VW > 1 && (defined(__x86_64__) || defined(__aarch64__))
#define FORESEE(pointer) __builtin_prefetch((const void*)(size_t)(pointer), 0, 2)
#else
#define FORESEE(pointer)
#endif

// For work-items that each take `rows` rows of one vector: together they ask for the rows at `block`, in order.
#define FORESEE_SHARE(block, channel, rows) \
  UNROLL for (int i = 0; i < (rows)*VW; i += LINE * sizeof(float) / sizeof(*(block))) FORESEE((block) + (channel) * (rows) + i)

typedef struct {
  long row;
  int channel;
} Item;

// The first row and channel of this work-item, where each has `rows_each` rows of one vector.
static inline Item this_item(int width, int rows_each) {
  const uint vectors = width / PART;
  const uint id = get_global_id(0);
  const Item item = {(long)(id / vectors) * rows_each, id % vectors * PART};
  return item;
}

// How far a value goes in the direction that is looked for: SIGN is -1, 1, or 0 for both.
#define STRENGTH(value) (SIGN < 0 ? -(value) : SIGN > 0 ? (value) : fabs(value))
