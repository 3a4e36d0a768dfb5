/* Reading and writing by index. Writes run in index order, so repeated indices are deterministic.
 */
#include "cpu/kernels/kernels.h"
#include "kernels/convert.h"

HM_INLINE void move(char *to, const char *from, size_t bytes) {
  if (bytes == 4) memcpy(to, from, 4);
  else memcpy(to, from, bytes);
}

/* How the positions of a read's result, or of a write's source, map into x. An index of
 * index_select names a run of `inner` elements; one of gather names a single element. */
typedef struct {
  around_axis x;
  int64_t picks; /* along the axis */
  int64_t run, runs_per_pick;
  bool per_element;
  const int32_t *index;
} addressing;

static addressing addressing_of(const hm_call *call, bool per_element) {
  around_axis x = around(call->in[0], hm_axis(call, 0));
  int64_t picks = call->in[1]->size[per_element ? hm_axis(call, 0) : 0];
  return (addressing){x,
                      picks,
                      per_element ? 1 : x.inner,
                      per_element ? x.inner : 1,
                      per_element,
                      hm_data(call->in[1])};
}

/* The element of x where run number `run` starts. */
HM_INLINE int64_t address(const addressing *map, int64_t run) {
  int64_t pick = run, within = 0, outer = 0;
  if (map->runs_per_pick > 1) {
    pick = run / map->runs_per_pick;
    within = run % map->runs_per_pick;
  }
  if (map->x.outer > 1) outer = pick / map->picks;
  int64_t index = map->index[map->per_element ? run : pick - outer * map->picks];
  return (outer * map->x.length + index - 1) * map->x.inner + within;
}

typedef struct {
  const hm_call *call;
  addressing map;
} reading;

static void read_runs(const void *context, hm_range range) {
  const reading *job = context;
  size_t element = hm_dtype_bytes(job->call->out->dtype), bytes = job->map.run * element;
  const char *x = hm_data(job->call->in[0]);
  char *out = hm_data(job->call->out);
  for (int64_t run = range.first; run < range.last; run++)
    move(out + run * bytes, x + address(&job->map, run) * element, bytes);
}

static bool read_indexed(const hm_call *call, bool per_element) {
  reading job = {call, addressing_of(call, per_element)};
  if (!check_indices("index", call->in[1], 1, job.map.x.length)) return false;
  double run_ns = 3 + 0.1 * (double)job.map.run;
  hm_parallel(hm_count(call->out) / job.map.run, hm_grain(run_ns), run_ns, read_runs, &job);
  return true;
}

static bool write_indexed(const hm_call *call, bool per_element) {
  addressing map = addressing_of(call, per_element);
  if (!check_indices("index", call->in[1], 1, map.x.length)) return false;
  hm_dtype dtype = call->out->dtype;
  size_t element = hm_dtype_bytes(dtype), bytes = map.run * element;
  const char *source = hm_data(call->in[2]);
  char *out = hm_data(call->out);
  for (int64_t run = 0, runs = hm_count(call->in[2]) / map.run; run < runs; run++) {
    void *to = out + address(&map, run) * element;
    const void *from = source + run * bytes;
    if (!call->attr[1]) move(to, from, bytes);
    else if (dtype == HM_F32) add_to(to, from, map.run);
    else
      for (int64_t i = 0; i < map.run; i++)
        hm_store(to, HM_I32, i, hm_load(to, HM_I32, i) + hm_load(from, HM_I32, i));
  }
  return true;
}

static bool index_select(hm_call *call) { return read_indexed(call, false); }
static bool gather(hm_call *call) { return read_indexed(call, true); }
static bool index_put(hm_call *call) { return write_indexed(call, false); }
static bool scatter(hm_call *call) { return write_indexed(call, true); }

static bool nonzero(hm_call *call) {
  const uint8_t *mask = hm_data(call->in[0]);
  int32_t *out = hm_data(call->out);
  int64_t found = 0, count = call->out->size[0];
  for (int64_t i = 0; i < call->in[0]->size[0] && found < count; i++) {
    out[found] = (int32_t)i + 1;
    found += mask[i] != 0;
  }
  while (found < count) out[found++] = 0;
  return true;
}

const hm_kernel ISA(hm_index_kernels)[] = {
    {"index_select", .forward = index_select}, {"gather", .forward = gather},
    {"index_put", .forward = index_put},       {"scatter", .forward = scatter},
    {"nonzero", .forward = nonzero},           {0},
};
