/* Elementwise kernels: each op is one flat loop, and broadcasting happens around it. */
#include "kernels/elementwise.h"

#include "cpu/kernels/kernels.h"
#include "cpu/strided.h"
#include "kernels/convert.h"

/* glibc declares libmvec's vector forms only under -ffast-math. */
#if defined(__x86_64__) && !defined(__clang__) && __GLIBC_PREREQ(2, 35)
#define VECTOR_FORM __attribute__((simd("notinbranch")))
VECTOR_FORM float expf(float), logf(float), log1pf(float), sinf(float), cosf(float), erff(float),
    tanhf(float), powf(float, float);
#endif

typedef void flat_loop(void *out, const void *const *in, int64_t n);

typedef struct {
  const hm_call *call;
  flat_loop *loop;
} mapping;

static void map_range(const void *context, hm_range range) {
  const mapping *map = context;
  const hm_call *call = map->call;
  enum { MOST_INPUTS = 3 };
  hm_strided walks[MOST_INPUTS];
  _Alignas(64) float buffers[MOST_INPUTS][RUN];
  const void *in[MOST_INPUTS];
  for (int i = 0; i < call->inputs; i++) walks[i] = hm_strided_of(call->in[i], call->out);
  for (int64_t first = range.first; first < range.last; first += RUN) {
    int64_t n = hm_min(RUN, range.last - first);
    for (int i = 0; i < call->inputs; i++)
      if (first == range.first || hm_count(call->in[i]) > 1) /* one number is spread only once */
        in[i] = hm_strided_read(&walks[i], first, n, buffers[i]);
    map->loop((char *)hm_data(call->out) + first * hm_dtype_bytes(call->out->dtype), in, n);
  }
}

static bool map(const hm_call *call, flat_loop *loop) {
  hm_parallel(hm_count(call->out), (int64_t)32 * RUN, 0.2, map_range, &(mapping){call, loop});
  return true;
}

#define UNARY_KERNEL(op, expression)                                                               \
  static void op##_loop(void *out, const void *const *in, int64_t n) {                             \
    const float *xs = in[0];                                                                       \
    _Pragma("omp simd") for (int64_t i = 0; i < n; i++) {                                          \
      float x = xs[i];                                                                             \
      ((float *)out)[i] = (expression);                                                            \
    }                                                                                              \
  }                                                                                                \
  static bool op##_kernel(hm_call *call) { return map(call, op##_loop); }
HM_UNARY_OPS(UNARY_KERNEL)

#define BINARY_LOOP(name, input, working, expression, store)                                       \
  static void name(void *out, const void *const *in, int64_t n) {                                  \
    const input *as = in[0], *bs = in[1];                                                          \
    _Pragma("omp simd") for (int64_t i = 0; i < n; i++) {                                          \
      working a = as[i], b = bs[i];                                                                \
      store(expression);                                                                           \
    }                                                                                              \
  }
#define STORE_F32(value) ((float *)out)[i] = (float)(value)
#define STORE_I32(value) hm_store(out, HM_I32, i, value)
#define STORE_MASK(value) ((uint8_t *)out)[i] = (value)
#define BINARY_KERNEL(op, expression, store_f32, store_i32)                                        \
  BINARY_LOOP(op##_f32, float, float, expression, store_f32)                                       \
  BINARY_LOOP(op##_i32, int32_t, double, expression, store_i32)                                    \
  static bool op##_kernel(hm_call *call) {                                                         \
    return map(call, call->in[0]->dtype == HM_I32 ? op##_i32 : op##_f32);                          \
  }
#define ARITHMETIC_KERNEL(op, expression) BINARY_KERNEL(op, expression, STORE_F32, STORE_I32)
#define COMPARISON_KERNEL(op, expression) BINARY_KERNEL(op, expression, STORE_MASK, STORE_MASK)
HM_ARITHMETIC_OPS(ARITHMETIC_KERNEL)
HM_COMPARISON_OPS(COMPARISON_KERNEL)

#define WHERE_LOOP(name, element)                                                                  \
  static void name(void *out, const void *const *in, int64_t n) {                                  \
    const uint8_t *mask = in[0];                                                                   \
    const element *as = in[1], *bs = in[2];                                                        \
    _Pragma("omp simd") for (int64_t i = 0; i < n; i++) {                                          \
      element a = as[i], b = bs[i];                                                                \
      ((element *)out)[i] = mask[i] ? a : b;                                                       \
    }                                                                                              \
  }
WHERE_LOOP(where_8, uint8_t)
WHERE_LOOP(where_16, uint16_t)
WHERE_LOOP(where_32, uint32_t)

static bool where(hm_call *call) {
  size_t bytes = hm_dtype_bytes(call->out->dtype);
  return map(call, bytes == 1 ? where_8 : bytes == 2 ? where_16 : where_32);
}

#define ENTRY(op, expression) {#op, .forward = op##_kernel},
const hm_kernel ISA(hm_elementwise_kernels)[] = {
    {"where", .forward = where},
    HM_UNARY_OPS(ENTRY) HM_ARITHMETIC_OPS(ENTRY) HM_COMPARISON_OPS(ENTRY){0},
};
