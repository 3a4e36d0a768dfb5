/* Sums, extremes and order along one dimension. */
#include "cuda/kernels/mapping.cuh"
#include "cuda/kernels/matrix.cuh"
#include "cuda/sort.cuh"

enum { SHORT_LINE = 16, PIECE = 4096 };

static around_axis input_shape(const hm_call *call) { return {call->in[0], hm_axis(call, 0)}; }

/* finish(line, the merger of 0 and every term(at, i)), for element i of the line at `at`. A short
 * line gets a thread, and a longer one a warp for each piece. */
template <class T, class Merge, class Term, class Finish>
static bool reduce(const hm_call *call, Term term, Finish finish) {
  around_axis shape = input_shape(call);
  if (shape.length <= SHORT_LINE)
    return for_each(shape.lines(), [=] __device__(int64_t line) {
      T total = 0;
      for (int64_t i = 0, start = shape.start(line); i < shape.length; i++)
        total = Merge()(total, term(start + i * shape.inner, i));
      finish(line, total);
    });
  int64_t pieces = hm_ceil_div(shape.length, PIECE);
  T *parts = pieces > 1 ? scratch<T>(call, shape.lines() * pieces) : nullptr;
  for_each_warp(shape.lines() * pieces, [=] __device__(int64_t piece, int lane) {
    int64_t line = quotient(piece, pieces), first = (piece - line * pieces) * PIECE;
    int64_t start = shape.start(line), end = min(first + PIECE, shape.length);
    T total = 0;
    _Pragma("unroll 4") for (int64_t i = first + lane; i < end; i += WARP) total =
        Merge()(total, term(start + i * shape.inner, i));
    total = across_lanes(total, Merge());
    if (lane == 0 && parts) parts[piece] = total;
    else if (lane == 0) finish(line, total);
  });
  return for_each_warp(parts ? shape.lines() : 0, [=] __device__(int64_t line, int lane) {
    T total = 0;
    for (int64_t i = lane; i < pieces; i += WARP) total = Merge()(total, parts[line * pieces + i]);
    total = across_lanes(total, Merge());
    if (lane == 0) finish(line, total);
  });
}

/* Neighbouring lines are summed side by side, so that memory is read in order. */
static bool sum_side_by_side(const hm_call *call) {
  around_axis shape = input_shape(call);
  matrix x = matrix_of(call->in[0], shape.inner);
  float *out = floats(call->out);
  auto add = [=] __device__(column_walk walk, octet * total) {
    int64_t outer = quotient(walk.column, shape.inner), column = walk.column - outer * shape.inner;
    for (int64_t i = walk.first; i < shape.length; i += walk.step) {
      octet term = x.load(outer * shape.length + i, column);
      EACH_OF_OCTET(j) total[0][j] += term[j];
    }
  };
  return sum_columns<1>(call, shape.length, shape.lines(), add,
                        [=] __device__(int64_t line, const float *total) { out[line] = *total; });
}

static bool sum(hm_call *call) {
  around_axis shape = input_shape(call);
  if (shape.lines() == 1 && shape.length <= SMALL_TENSOR) return map(call, TOTAL, call->in, 1);
  if (shape.length > SHORT_LINE && shape.inner % OCTET == 0) return sum_side_by_side(call);
  const float *x = floats(call->in[0]);
  float *out = floats(call->out);
  return reduce<double, plus>(
      call, [=] __device__(int64_t at, int64_t) { return (double)x[at]; },
      [=] __device__(int64_t line, double total) { out[line] = (float)total; });
}

/* Unsigned keys that order as the elements do, with NaN last. */
struct order_keys {
  const uint32_t *bits;
  bool whole;

  explicit order_keys(const hm_tensor *x)
      : bits((uint32_t *)hm_data(x)), whole(x->dtype == HM_I32) {}
  __device__ uint32_t operator[](int64_t at) const {
    return whole ? bits[at] ^ 0x80000000U : hm_order_key(hm_bits_float(bits[at]));
  }
};

static bool find_extremes(const hm_call *call, bool least) {
  order_keys keys(call->in[0]);
  int32_t *out = integers(call->out);
  auto ranked = [=] __device__(int64_t at, int64_t i) {
    uint32_t key = keys[at];
    if (least && (keys.whole || key != UINT32_MAX)) key = ~key;
    return (uint64_t)key << 32 | (uint32_t)~i;
  };
  return reduce<uint64_t, larger>(call, ranked, [=] __device__(int64_t line, uint64_t best) {
    out[line] = (int32_t) ~(uint32_t)best + 1;
  });
}

static bool argmax(hm_call *call) { return find_extremes(call, false); }
static bool argmin(hm_call *call) { return find_extremes(call, true); }

/* In a short line, each element counts those that go before it. */
static bool argsort(hm_call *call) {
  const int64_t longest_counted = 512;
  around_axis shape = input_shape(call);
  order_keys keys(call->in[0]);
  uint32_t flip = call->attr[1] ? UINT32_MAX : 0;
  int32_t *out = integers(call->out);
  int64_t count = hm_count(call->out), length = shape.length, inner = shape.inner;
  if (length <= longest_counted)
    return for_each(count, [=] __device__(int64_t item) {
      int64_t line = quotient(item, length), i = item - line * length, start = shape.start(line);
      uint32_t own = keys[start + i * inner] ^ flip;
      int64_t rank = 0;
      for (int64_t j = 0; j < length; j++) {
        uint32_t other = keys[start + j * inner] ^ flip;
        rank += other < own || (other == own && j < i);
      }
      out[start + rank * inner] = (int32_t)i + 1;
    });
  uint64_t largest = ((uint64_t)shape.lines() << 32) - 1;
  sorted order = sort_by(call, count, largest, [=] __device__(int64_t item) {
    int64_t line = quotient(item, length), i = item - line * length;
    return (uint64_t)line << 32 | (keys[shape.start(line) + i * inner] ^ flip);
  });
  return for_each(count, [=] __device__(int64_t item) {
    int64_t line = quotient(item, length), first = line * length;
    out[shape.start(line) + (item - first) * inner] = (int32_t)(order.origins[item] - first) + 1;
  });
}

static bool cumsum(hm_call *call) {
  around_axis shape = input_shape(call);
  const void *x = hm_data(call->in[0]);
  void *out = hm_data(call->out);
  hm_dtype dtype = call->out->dtype;
  int64_t step = call->attr[1] ? -shape.inner : shape.inner;
  int64_t skip = call->attr[1] ? (shape.length - 1) * shape.inner : 0;
  if (shape.length <= 4 * SHORT_LINE)
    return for_each(shape.lines(), [=] __device__(int64_t line) {
      double total = 0;
      for (int64_t i = 0, at = shape.start(line) + skip; i < shape.length; i++, at += step)
        hm_store(out, dtype, at, total += hm_load(x, dtype, at));
    });
  return launch({(unsigned)shape.lines()}, [=] __device__() {
    double total = 0;
    for (int64_t i = threadIdx.x; i < round_up(shape.length, THREADS); i += THREADS) {
      int64_t at = shape.start(blockIdx.x) + skip + i * step;
      double so_far = running_sum(i < shape.length ? hm_load(x, dtype, at) : 0, total);
      if (i < shape.length) hm_store(out, dtype, at, so_far);
    }
  });
}

const hm_kernel reduce_kernels[] = {
    {"sum", sum},         {"argmax", argmax}, {"argmin", argmin},
    {"argsort", argsort}, {"cumsum", cumsum}, {},
};
