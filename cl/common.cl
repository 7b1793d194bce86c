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

// A CPU does not foresee loads that each lie on another page. PoCL's own prefetch() does nothing.
#if VW > 1 && (defined(__x86_64__) || defined(__aarch64__))
#define FORESEE(pointer) __builtin_prefetch((const void*)(size_t)(pointer))
#else
#define FORESEE(pointer)
#endif

typedef struct {
  long row;
  int channel;
} Item;

// The first row and channel of this work-item, where each has `rows_each` rows of one vector.
static inline Item this_item(int width, int rows_each) {
  const uint vectors = width / VW;
  const uint id = get_global_id(0);
  const Item item = {(long)(id / vectors) * rows_each, id % vectors * VW};
  return item;
}

// How far a value goes in the direction that is looked for: SIGN is -1, 1, or 0 for both.
#define STRENGTH(value) (SIGN < 0 ? -(value) : SIGN > 0 ? (value) : fabs(value))
