/* All use of oneDNN, and so of the differences between its versions 2 and 3. */
#include "cpu/dnnl.h"

#include <dnnl.h>
#include <dnnl_debug.h>
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { PLANS = 32, OPERANDS = 3 };

/* A bf16 product of one shape, ready to run. */
typedef struct {
  int64_t shape[8];
  uint64_t last_used;
  dnnl_primitive_t primitive;
  dnnl_exec_arg_t operands[OPERANDS];
} plan;

/* A primitive must run on the thread that made it. */
typedef struct {
  dnnl_stream_t stream;
  uint64_t clock;
  plan plans[PLANS];
} plan_cache;

static dnnl_engine_t engine;
static pthread_key_t cache_key;
static _Atomic dnnl_status_t failure = dnnl_success;

static bool check(dnnl_status_t status) {
  if (status != dnnl_success) failure = status;
  return status == dnnl_success;
}

bool hm_dnnl_succeeded(void) {
  dnnl_status_t status = atomic_exchange(&failure, dnnl_success);
  return status == dnnl_success || HM_FAIL("oneDNN failed: %s", dnnl_status2str(status));
}

static void clear_plan(plan *old) {
  if (old->primitive) dnnl_primitive_destroy(old->primitive);
  for (int i = 0; i < OPERANDS; i++)
    if (old->operands[i].memory) dnnl_memory_destroy(old->operands[i].memory);
  *old = (plan){0};
}

static void free_cache(void *pointer) {
  plan_cache *cache = pointer;
  for (int i = 0; i < PLANS; i++) clear_plan(&cache->plans[i]);
  dnnl_stream_destroy(cache->stream);
  free(cache);
}

static void start_engine(void) {
  pthread_key_create(&cache_key, free_cache);
  check(dnnl_engine_create(&engine, dnnl_cpu, 0));
  dnnl_set_primitive_cache_capacity(PLANS);
}

static plan_cache *thread_cache(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start_engine);
  plan_cache *cache = pthread_getspecific(cache_key);
  if (cache) return cache;
  cache = calloc(1, sizeof *cache);
  if (!check(cache ? dnnl_stream_create(&cache->stream, engine, dnnl_stream_default_flags)
                   : dnnl_out_of_memory)) {
    free(cache);
    return NULL;
  }
  pthread_setspecific(cache_key, cache);
  return cache;
}

static bool make_plan(plan *made, const hm_product *p) {
  const int roles[OPERANDS] = {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST};
  const hm_matrix matrices[OPERANDS] = {p->a, p->b, {.stride = p->c_stride}};
  const dnnl_dims_t sizes[OPERANDS] = {{p->m, p->k}, {p->k, p->n}, {p->m, p->n}};
  dnnl_memory_desc_t layouts[OPERANDS] = {0};
  dnnl_primitive_desc_t description = NULL;
  bool ok = true;
  for (int i = 0; ok && i < OPERANDS; i++) {
    dnnl_dims_t strides = {1, 1};
    strides[matrices[i].transposed] = matrices[i].stride;
    dnnl_data_type_t type = roles[i] == DNNL_ARG_DST ? dnnl_f32 : dnnl_bf16;
    made->operands[i].arg = roles[i];
#if DNNL_VERSION_MAJOR >= 3
    ok = check(dnnl_memory_desc_create_with_strides(&layouts[i], 2, sizes[i], type, strides)) &&
         check(dnnl_memory_create(&made->operands[i].memory, layouts[i], engine, NULL));
  }
  ok = ok && check(dnnl_matmul_primitive_desc_create(&description, engine, layouts[0], layouts[1],
                                                     NULL, layouts[2], NULL));
  for (int i = 0; i < OPERANDS; i++) dnnl_memory_desc_destroy(layouts[i]);
#else
    ok = check(dnnl_memory_desc_init_by_strides(&layouts[i], 2, sizes[i], type, strides)) &&
         check(dnnl_memory_create(&made->operands[i].memory, &layouts[i], engine, NULL));
  }
  dnnl_matmul_desc_t matmul;
  ok = ok && check(dnnl_matmul_desc_init(&matmul, &layouts[0], &layouts[1], NULL, &layouts[2])) &&
       check(dnnl_primitive_desc_create(&description, &matmul, NULL, engine, NULL));
#endif
  ok = ok && check(dnnl_primitive_create(&made->primitive, description));
  dnnl_primitive_desc_destroy(description);
  return ok;
}

/* Replaces the least recently used plan on a miss. */
static plan *find_plan(plan_cache *cache, const hm_product *p) {
  const int64_t shape[] = {
      p->m, p->n, p->k, p->a.stride, p->b.stride, p->c_stride, p->a.transposed, p->b.transposed};
  plan *oldest = cache->plans;
  for (plan *candidate = cache->plans; candidate < cache->plans + PLANS; candidate++) {
    if (memcmp(candidate->shape, shape, sizeof shape) == 0) return candidate;
    if (candidate->last_used < oldest->last_used) oldest = candidate;
  }
  clear_plan(oldest);
  if (!make_plan(oldest, p)) return NULL;
  memcpy(oldest->shape, shape, sizeof shape);
  return oldest;
}

static void multiply_bf16(const hm_product *p) {
  plan_cache *cache = thread_cache();
  plan *found = cache ? find_plan(cache, p) : NULL;
  if (!found) return;
  found->last_used = ++cache->clock;
  const void *data[OPERANDS] = {p->a.data, p->b.data, p->c};
  for (int i = 0; i < OPERANDS; i++)
    dnnl_memory_set_data_handle(found->operands[i].memory, (void *)data[i]);
  check(dnnl_primitive_execute(found->primitive, cache->stream, OPERANDS, found->operands));
}

void hm_dnnl_multiply(const hm_product *p) {
  /* oneDNN's own threading would make the bits depend on the thread count. */
  int threads = omp_get_max_threads();
  omp_set_num_threads(1);
  if (p->bf16) multiply_bf16(p);
  else
    check(dnnl_sgemm(p->a.transposed ? 'T' : 'N', p->b.transposed ? 'T' : 'N', p->m, p->n, p->k, 1,
                     p->a.data, p->a.stride, p->b.data, p->b.stride, 0, p->c, p->c_stride));
  omp_set_num_threads(threads);
}
