/* Reading and writing by index. An index out of range reads 0 and writes nothing. */
#include "cuda/kernels/grouping.cuh"
#include "cuda/kernels/strided.cuh"

/* How the positions [outer, picks, inner] of a read's result, or of a write's source, map into x.
 * An index of index_select serves a whole pick; one of gather serves a single element. */
struct addressing {
  around_axis x;
  int64_t picks;
  bool per_element;
  indices index;

  /* -1 for a bad index. */
  __device__ int64_t operator()(int64_t position) const {
    int64_t row = quotient(position, x.inner), outer = quotient(row, picks);
    int64_t picked = index[per_element ? position : row - outer * picks];
    return picked < 0 ? -1 : (outer * x.length + picked - row) * x.inner + position;
  }
};

static addressing addressing_of(const hm_call *call, bool per_element) {
  around_axis x(call->in[0], hm_axis(call, 0));
  return {x, call->in[1]->size[per_element ? hm_axis(call, 0) : 0], per_element,
          INDICES("index", call, call->in[1], x.length)};
}

static bool read_indexed(const hm_call *call, bool per_element) {
  addressing address = addressing_of(call, per_element);
  const void *x = hm_data(call->in[0]);
  void *out = hm_data(call->out);
  size_t bytes = hm_dtype_bytes(call->out->dtype);
  return for_each(hm_count(call->out), [=] __device__(int64_t i) {
    int64_t at = address(i);
    store_bits(out, bytes, i, at < 0 ? 0 : load_bits(x, bytes, at));
  });
}

static bool write_indexed(const hm_call *call, bool per_element) {
  const int64_t few_picks = 8;
  addressing address = addressing_of(call, per_element);
  const void *source = hm_data(call->in[2]);
  void *out = hm_data(call->out);
  hm_dtype dtype = call->out->dtype;
  size_t bytes = hm_dtype_bytes(dtype);
  bool adds = call->attr[1];
  int64_t inner = address.x.inner, picks = address.picks;
  if (picks <= few_picks)
    return for_each(address.x.lines(), [=] __device__(int64_t line) {
      int64_t i = line + quotient(line, inner) * (picks - 1) * inner;
      for (int64_t pick = 0; pick < picks; pick++, i += inner) {
        int64_t at = address(i);
        if (at < 0) continue;
        if (adds) hm_store(out, dtype, at, hm_load(out, dtype, at) + hm_load(source, dtype, i));
        else store_bits(out, bytes, at, load_bits(source, bytes, i));
      }
    });

  int64_t run = per_element ? 1 : inner;
  int64_t items = hm_count(call->in[2]) / run, places = hm_count(call->out) / run;
  auto place_of = [=] __device__(int64_t i) {
    if (address.x.outer == 1 && run == inner) return address.index[i];
    int64_t at = address(i * run);
    return at < 0 ? at : quotient(at, run);
  };
  if (adds)
    return gather_sent<double, plus>(
        call, items, places, run, place_of,
        [=] __device__(int64_t i, int64_t j) { return hm_load(source, dtype, i * run + j); },
        [=] __device__(int64_t place, int64_t j, double total) {
          hm_store(out, dtype, place * run + j, hm_load(out, dtype, place * run + j) + total);
        });
  return gather_sent<int64_t, larger>(
      call, items, places, run, place_of, [=] __device__(int64_t i, int64_t) { return i + 1; },
      [=] __device__(int64_t place, int64_t j, int64_t last) {
        if (last == 0) return;
        store_bits(out, bytes, place * run + j, load_bits(source, bytes, (last - 1) * run + j));
      });
}

static bool index_select(hm_call *call) { return read_indexed(call, false); }
static bool gather(hm_call *call) { return read_indexed(call, true); }
static bool index_put(hm_call *call) { return write_indexed(call, false); }
static bool scatter(hm_call *call) { return write_indexed(call, true); }

static bool nonzero(hm_call *call) {
  enum { SCANNERS = 1024 };
  const uint8_t *mask = (uint8_t *)hm_data(call->in[0]);
  int32_t *out = integers(call->out);
  int64_t length = call->in[0]->size[0], count = call->out->size[0];
  return launch<SCANNERS>({1}, [=] __device__() {
    int found = 0;
    for (int64_t i = threadIdx.x; i < round_up(length, SCANNERS); i += SCANNERS) {
      int set = i < length && mask[i], rank = running_sum(set, found);
      if (set && rank <= count) out[rank - 1] = (int32_t)i + 1;
    }
    for (int64_t i = found + threadIdx.x; i < count; i += SCANNERS) out[i] = 0;
  });
}

const hm_kernel index_kernels[] = {
    {"index_select", index_select}, {"gather", gather},   {"index_put", index_put},
    {"scatter", scatter},           {"nonzero", nonzero}, {},
};
