/* Filling, converting and joining. */
#include "cpu/kernels/kernels.h"
#include "cpu/strided.h"
#include "kernels/convert.h"

HM_INLINE void convert_as(void *restrict to, hm_dtype to_type, const void *restrict from,
                          hm_dtype from_type, int64_t n) {
  for (int64_t i = 0; i < n; i++) hm_store(to, to_type, i, hm_load(from, from_type, i));
}

/* Conversions to f32 get loops of their own, since mixed arithmetic makes them common. */
static void convert(void *to, hm_dtype to_type, const void *from, hm_dtype from_type, int64_t n) {
  if (to_type == from_type) memcpy(to, from, n * hm_dtype_bytes(to_type));
  else if (to_type != HM_F32) convert_as(to, to_type, from, from_type, n);
  else if (from_type == HM_U8) convert_as(to, HM_F32, from, HM_U8, n);
  else if (from_type == HM_I32) convert_as(to, HM_F32, from, HM_I32, n);
  else convert_as(to, HM_F32, from, HM_BF16, n);
}

static void copy_range(const void *context, hm_range range) {
  const hm_call *call = context;
  hm_strided from = hm_strided_of(call->in[call->inputs - 1], call->out);
  hm_strided to = hm_strided_of(call->out, call->out);
  float source[RUN], result[RUN];
  for (int64_t first = range.first; first < range.last; first += RUN) {
    int64_t n = hm_min(RUN, range.last - first);
    void *place = hm_strided_place(&to, first, result);
    convert(place, to.dtype, hm_strided_read(&from, first, n, source), from.dtype, n);
    hm_strided_write(&to, first, n, place);
  }
}

/* Serves both cast and copy: the last input goes into the result. */
static bool copy(hm_call *call) { return for_items(call, hm_count(call->out), 0.1, copy_range); }

static bool to_index(hm_call *call) {
  const float *x = hm_data(call->in[0]);
  int32_t *index = hm_data(call->out);
  for (int64_t i = 0, n = hm_count(call->out); i < n; i++) {
    index[i] = hm_to_integer(x[i], INT32_MIN, INT32_MAX);
    if ((float)index[i] != x[i])
      return HM_FAIL("indices and labels must be whole numbers, got %g", x[i]);
  }
  return true;
}

static bool fill(hm_call *call) {
  char *out = hm_data(call->out);
  int64_t total = (int64_t)hm_bytes(call->out), done = (int64_t)hm_dtype_bytes(call->out->dtype);
  hm_store(out, call->out->dtype, 0, call->attr[0]);
  for (int64_t n; done < total; done += n) {
    n = hm_min(hm_min(done, total - done), 16384);
    memcpy(out + done, out, n);
  }
  return true;
}

static bool arange(hm_call *call) {
  void *out = hm_data(call->out);
  for (int64_t i = 0, n = hm_count(call->out); i < n; i++)
    hm_store(out, call->out->dtype, i, call->attr[0] + (double)i * call->attr[1]);
  return true;
}

static bool cat(hm_call *call) {
  char *out = hm_data(call->out);
  int64_t outer = around(call->out, hm_axis(call, 0)).outer;
  size_t row_bytes = hm_bytes(call->out) / outer;
  for (int i = 0; i < call->inputs; i++) {
    const char *x = hm_data(call->in[i]);
    size_t bytes = hm_bytes(call->in[i]) / outer;
    for (int64_t o = 0; o < outer; o++) memcpy(out + o * row_bytes, x + o * bytes, bytes);
    out += bytes;
  }
  return true;
}

const hm_kernel ISA(hm_copy_kernels)[] = {
    {"cast", .forward = copy},
    {"copy", .forward = copy},
    {"to_index", .forward = to_index},
    {"fill", .forward = fill},
    {"arange", .forward = arange},
    {"cat", .forward = cat},
    {0},
};
