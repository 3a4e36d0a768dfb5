/* Matrices of f32 or bf16, read and written eight columns at a time, and passes down their columns.
 */
#pragma once
#include "cuda/kernels/kernels.cuh"

enum { OCTET = 8 };
#define EACH_OF_OCTET(j) UNROLLED for (int j = 0; j < OCTET; j++)

struct octet {
  float value[OCTET];
  __device__ float &operator[](int j) { return value[j]; }
  __device__ float operator[](int j) const { return value[j]; }
};

__device__ inline octet unpack(uint4 packed) {
  const uint32_t words[] = {packed.x, packed.y, packed.z, packed.w};
  octet x;
  EACH_OF_OCTET(j) x[j] = hm_bits_float(j % 2 ? words[j / 2] & 0xffff0000 : words[j / 2] << 16);
  return x;
}

__device__ inline uint4 pack(const octet &x) {
  return make_uint4(pack_bf16(x[0], x[1]), pack_bf16(x[2], x[3]), pack_bf16(x[4], x[5]),
                    pack_bf16(x[6], x[7]));
}

struct matrix {
  void *data;
  int64_t rows, width, stride;
  bool narrow;  /* bf16 */
  bool aligned; /* every octet is whole, and starts on 16 bytes */

  __device__ float get(int64_t row, int64_t column) const {
    int64_t at = row * stride + column;
    return narrow ? hm_from_bf16(((const uint16_t *)data)[at]) : ((const float *)data)[at];
  }

  __device__ void set(int64_t row, int64_t column, float x) const {
    if (narrow) ((uint16_t *)data)[row * stride + column] = hm_to_bf16(x);
    else ((float *)data)[row * stride + column] = x;
  }

  __device__ uint4 load_packed(int64_t row, int64_t column) const {
    return *(const uint4 *)((const uint16_t *)data + row * stride + column);
  }

  /* `column` is a multiple of 8. What lies past the width reads as 0, and is not written. */
  __device__ octet load(int64_t row, int64_t column) const {
    int64_t at = row * stride + column;
    if (!aligned) {
      octet x;
      EACH_OF_OCTET(j) x[j] = column + j < width ? get(row, column + j) : 0;
      return x;
    }
    if (narrow) return unpack(load_packed(row, column));
    float4 a = *(const float4 *)((float *)data + at), b = *(const float4 *)((float *)data + at + 4);
    return {{a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w}};
  }

  __device__ void store(int64_t row, int64_t column, const octet &x) const {
    int64_t at = row * stride + column;
    if (!aligned) {
      EACH_OF_OCTET(j) if (column + j < width) set(row, column + j, x[j]);
    } else if (narrow) {
      *(uint4 *)((uint16_t *)data + at) = pack(x);
    } else {
      *(float4 *)((float *)data + at) = make_float4(x[0], x[1], x[2], x[3]);
      *(float4 *)((float *)data + at + 4) = make_float4(x[4], x[5], x[6], x[7]);
    }
  }
};

inline matrix matrix_at(void *data, int64_t rows, int64_t width, bool narrow = false) {
  return {data, rows, width, width, narrow, width % OCTET == 0 && (uintptr_t)data % 16 == 0};
}

/* A contiguous f32 tensor as rows of `width`, whether narrowed or not. No data if it is absent. */
inline matrix matrix_of(const hm_tensor *x, int64_t width) {
  if (!x) return {};
  bool narrow = x->storage->narrowed;
  return matrix_at((char *)x->storage->data + x->offset * (narrow ? 2 : 4),
                   width ? hm_count(x) / width : 0, width, narrow);
}

inline matrix matrix_of(const hm_tensor *x) { return matrix_of(x, x ? hm_width(x) : 0); }

/* A new result, which the kernel will write as bf16 if `narrow`. */
inline matrix result_matrix(hm_tensor *x, bool narrow) {
  if (x) x->storage->narrowed = narrow;
  return matrix_of(x);
}

inline matrix scratch_matrix(const hm_call *call, int64_t rows, int64_t width,
                             bool narrow = false) {
  return matrix_at(hm_scratch(call, rows * width * (narrow ? 2 : 4)), rows, width, narrow);
}

/* Hands out the parts of one buffer. */
struct arena {
  uintptr_t next;

  template <class T> T *take(int64_t count) {
    uintptr_t start = next;
    next += round_up(count * sizeof(T), 256);
    return (T *)start; /* NOLINT(performance-no-int-to-ptr): an arena at 0 only measures */
  }

  matrix take(int64_t rows, int64_t width, bool narrow = false) {
    return matrix_at(take<uint16_t>(rows * width * (narrow ? 1 : 2)), rows, width, narrow);
  }
};

/* Lays out what a forward kernel saves, or finds it again in the backward one. */
template <class Place> bool place_saved(hm_call *call, Place place) {
  arena measured = {0};
  if (!call->saved) place(measured);
  arena parts = {(uintptr_t)(call->saved ? hm_data(call->saved) : hm_save(call, measured.next))};
  place(parts);
  return !hm_failed();
}

/* to = from + bias + addend, where the last two are optional. Widths may differ by padding. */
bool convert(matrix to, matrix from, matrix bias = {}, matrix addend = {});
/* sums [width] = the sum of x's rows. Does nothing without `sums`. */
bool sum_rows(const hm_call *call, matrix x, float *sums);
/* Turns a narrowed tensor back into f32. Does nothing to any other, or to none. */
void widen(const hm_tensor *x);
void widen_arguments(const hm_call *call);

/* Runs body(row, column) for each octet. */
template <class Body> bool for_octets(int64_t rows, int64_t width, Body body) {
  int64_t octets = hm_ceil_div(width, OCTET);
  return for_each(rows * octets, [=] __device__(int64_t i) {
    int64_t row = quotient(i, octets);
    body(row, (i - row * octets) * OCTET);
  });
}

/* ---- Passes in which a thread keeps to one octet of columns, and takes rows first, first + step,
 * and so on. A block covers a strip of 32 columns. ---- */

enum { STRIP_LANES = 4, STRIP = STRIP_LANES * OCTET, STRIP_ROWS = THREADS / STRIP_LANES };

struct column_walk {
  int64_t column, first, step;
};

__device__ inline column_walk walk_of_thread() {
  return {(int64_t)blockIdx.x * STRIP + threadIdx.x % STRIP_LANES * OCTET,
          (int64_t)blockIdx.y * STRIP_ROWS + threadIdx.x / STRIP_LANES,
          (int64_t)gridDim.y * STRIP_ROWS};
}

/* Runs use(row, octet of a, octet of b) along a walk; b is optional. Narrow octets are so small
 * that it takes several loads in flight to keep the memory busy. */
template <int AT_ONCE, class Use>
__device__ void read_along(column_walk walk, matrix a, matrix b, Use use) {
  if (!a.narrow || !a.aligned || (b.data && (!b.narrow || !b.aligned))) {
    for (int64_t row = walk.first; row < a.rows; row += walk.step)
      use(row, a.load(row, walk.column), b.data ? b.load(row, walk.column) : octet{});
    return;
  }
  for (int64_t first = walk.first; first < a.rows; first += AT_ONCE * walk.step) {
    uint4 of_a[AT_ONCE], of_b[AT_ONCE] = {};
    UNROLLED for (int i = 0; i < AT_ONCE; i++) {
      int64_t row = first + i * walk.step < a.rows ? first + i * walk.step : first;
      of_a[i] = a.load_packed(row, walk.column);
      if (b.data) of_b[i] = b.load_packed(row, walk.column);
    }
    UNROLLED for (int i = 0; i < AT_ONCE; i++) {
      int64_t row = first + i * walk.step;
      if (row < a.rows) use(row, unpack(of_a[i]), unpack(of_b[i]));
    }
  }
}

inline dim3 strips_for(int64_t rows, int64_t width, int64_t most_blocks) {
  unsigned strips = blocks_for(width, STRIP);
  int64_t down = hm_min(hm_ceil_div(rows, 2 * STRIP_ROWS), most_blocks / hm_max(strips, 1));
  return dim3(strips, (unsigned)hm_max(down, 1));
}

/* Runs body(walk). */
template <class Body> bool down_columns(int64_t rows, int64_t width, Body body) {
  return launch<THREADS, 3>({strips_for(rows, width, 6 * gpu.processors)}, [=] __device__() {
    if (walk_of_thread().column < width) body(walk_of_thread());
  });
}

/* Adds up the block's octets. Thread 32 n + c receives sum n of the strip's column c. */
template <int N> __device__ float strip_total(octet (&sums)[N]) {
  __shared__ float of_warp[THREADS / WARP][N * STRIP];
  __syncthreads();
  UNROLLED for (int n = 0; n < N; n++) EACH_OF_OCTET(j) {
    float total = across_lanes(sums[n][j], plus(), STRIP_LANES);
    if (lane_number() < STRIP_LANES)
      of_warp[warp_number()][n * STRIP + lane_number() * OCTET + j] = total;
  }
  __syncthreads();
  float total = 0;
  for (int w = 0; w < THREADS / WARP && threadIdx.x < N * STRIP; w++)
    total += of_warp[w][threadIdx.x];
  return total;
}

/* N sums down each column, in one launch. add(walk, sums) adds a thread's rows to octet sums[N];
 * then finish(column, totals) gets float totals[N]. */
template <int N, class Add, class Finish>
bool sum_columns(const hm_call *call, int64_t rows, int64_t width, Add add, Finish finish) {
  dim3 blocks = strips_for(rows, width, hm_min(3 * gpu.processors, COUNTERS));
  float *parts = blocks.y > 1 ? scratch<float>(call, blocks.x * blocks.y * N * STRIP) : nullptr;
  unsigned *counters = gpu.flags->counters;
  return launch<THREADS, 3>({blocks}, [=] __device__() {
    __shared__ float totals[STRIP][N];
    octet sums[N] = {};
    if (walk_of_thread().column < width) add(walk_of_thread(), sums);
    float total = strip_total(sums);
    if (parts) {
      float *strip = parts + blockIdx.x * gridDim.y * N * STRIP;
      if (threadIdx.x < N * STRIP) strip[blockIdx.y * N * STRIP + threadIdx.x] = total;
      if (!arrives_last(counters + blockIdx.x, gridDim.y)) return;
      octet gathered[N] = {};
      for (unsigned part = threadIdx.x / STRIP_LANES; part < gridDim.y; part += STRIP_ROWS) {
        const float *own = strip + part * N * STRIP + threadIdx.x % STRIP_LANES * OCTET;
        UNROLLED for (int n = 0; n < N; n++) UNROLLED for (int j = 0; j < OCTET; j += 4) {
          float4 x = __ldcg((const float4 *)(own + n * STRIP + j));
          gathered[n][j] += x.x, gathered[n][j + 1] += x.y;
          gathered[n][j + 2] += x.z, gathered[n][j + 3] += x.w;
        }
      }
      total = strip_total(gathered);
    }
    if (threadIdx.x < N * STRIP) totals[threadIdx.x % STRIP][threadIdx.x / STRIP] = total;
    __syncthreads();
    int64_t column = (int64_t)blockIdx.x * STRIP + threadIdx.x;
    if (threadIdx.x < STRIP && column < width) finish(column, totals[threadIdx.x]);
  });
}

template <class Finish> bool sum_rows_into(const hm_call *call, matrix x, Finish finish) {
  auto add = [=] __device__(column_walk walk, octet * total) {
    read_along<4>(walk, x, {}, [&](int64_t, octet term, octet) {
      EACH_OF_OCTET(j) total[0][j] += term[j];
    });
  };
  return sum_columns<1>(call, x.rows, x.width, add, finish);
}
