/* All use of oneDNN. Each thread keeps a bounded cache of plans. */
#include "cpu/dnnl.h"

#include <dnnl_debug.h>
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/dnnl_versions.h"

enum { PLANS = 512, OPERANDS = 3, KEY = 11 };

/* A primitive for one shape, ready to run. */
typedef struct {
  int64_t key[KEY];
  uint64_t last_used;
  dnnl_primitive_t primitive;
  int count;
  dnnl_exec_arg_t operands[OPERANDS];
  size_t packed_bytes;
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

/* Makes the primitive, with a memory for each of `count` arguments, and frees the description. */
static bool complete(plan *made, dnnl_primitive_desc_t description, const int *arguments,
                     int count) {
  bool ok = description && check(dnnl_primitive_create(&made->primitive, description));
  for (; ok && made->count < count; made->count++) {
    dnnl_exec_arg_t *operand = &made->operands[made->count];
    operand->arg = arguments[made->count];
    layout wanted = dnnl_primitive_desc_query_md(description, dnnl_query_exec_arg_md, operand->arg);
    ok = check(dnnl_memory_create(&operand->memory, wanted, engine, NULL));
  }
  dnnl_primitive_desc_destroy(description);
  return ok;
}

typedef bool planner(plan *made, const void *problem);

/* The plan of this key, made on a miss in place of the least recently used. With `data`, runs it.
 */
static plan *use_plan(const int64_t *key, planner *make, const void *problem,
                      const void *const *data) {
  /* oneDNN's own threading would make the bits depend on the thread count. */
  int threads = omp_get_max_threads();
  omp_set_num_threads(1);
  plan_cache *cache = thread_cache();
  plan *found = NULL, *oldest = cache ? cache->plans : NULL;
  for (int i = 0; cache && !found && i < PLANS; i++) {
    if (memcmp(cache->plans[i].key, key, sizeof oldest->key) == 0) found = &cache->plans[i];
    if (cache->plans[i].last_used < oldest->last_used) oldest = &cache->plans[i];
  }
  if (cache && !found) {
    clear_plan(oldest);
    found = make(oldest, problem) ? oldest : NULL;
    if (found) memcpy(found->key, key, sizeof found->key);
  }
  if (found) found->last_used = ++cache->clock;
  for (int i = 0; found && data && i < hm_min(found->count, OPERANDS); i++)
    dnnl_memory_set_data_handle(found->operands[i].memory, (void *)data[i]);
  if (found && data)
    check(dnnl_primitive_execute(found->primitive, cache->stream, found->count, found->operands));
  omp_set_num_threads(threads);
  return found;
}

/* ---- Products ---- */

static bool plan_product(plan *made, const void *problem) {
  const hm_product *p = problem;
  const hm_matrix matrices[OPERANDS] = {p->a, p->b, {.stride = p->c_stride}};
  const dnnl_dims_t sizes[OPERANDS] = {{p->m, p->k}, {p->k, p->n}, {p->m, p->n}};
  layout layouts[OPERANDS];
  for (int i = 0; i < OPERANDS; i++) {
    dnnl_dims_t strides = {1, 1};
    strides[matrices[i].transposed] = matrices[i].stride;
    layouts[i] = new_layout(2, sizes[i], i == 2 ? dnnl_f32 : dnnl_bf16, strides);
  }
  dnnl_primitive_desc_t description = NULL;
  check(describe_product(&description, engine, layouts));
  for (int i = 0; i < OPERANDS; i++) free_layout(layouts[i]);
  return complete(made, description, (int[]){DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST},
                  OPERANDS);
}

void hm_dnnl_multiply(const hm_product *p) {
  if (p->bf16) {
    const int64_t key[KEY] = {-1,
                              p->m,
                              p->n,
                              p->k,
                              p->a.stride,
                              p->b.stride,
                              p->c_stride,
                              p->a.transposed,
                              p->b.transposed};
    use_plan(key, plan_product, p, (const void *[]){p->a.data, p->b.data, p->c});
    return;
  }
  int threads = omp_get_max_threads();
  omp_set_num_threads(1);
  check(dnnl_sgemm(p->a.transposed ? 'T' : 'N', p->b.transposed ? 'T' : 'N', p->m, p->n, p->k, 1,
                   p->a.data, p->a.stride, p->b.data, p->b.stride, 0, p->c, p->c_stride));
  omp_set_num_threads(threads);
}

/* ---- Convolutions ---- */

/* It is its own key. No images stands for the repacking of weights. */
typedef struct {
  hm_convolution shape;
  int64_t images;
} convolution;
_Static_assert(sizeof(convolution) == KEY * sizeof(int64_t), "a convolution fills a key");

static const int ARGUMENTS[][OPERANDS] = {
    [HM_FORWARD] = {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST},
    [HM_INPUT_GRADIENT] = {DNNL_ARG_DIFF_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DIFF_DST},
    [HM_WEIGHT_GRADIENT] = {DNNL_ARG_SRC, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_DST}};

static layout channels_last(int64_t images, int64_t height, int64_t width, int64_t channels,
                            dnnl_data_type_t type) {
  return new_layout(4, (dnnl_dims_t){images, channels, height, width}, type,
                    (dnnl_dims_t){height * width * channels, 1, width * channels, channels});
}

/* Without `packed`, oneDNN chooses the weights' layout. */
static dnnl_primitive_desc_t describe_pass(const hm_convolution *c, hm_pass pass, int64_t images,
                                           layout packed) {
  const dnnl_prop_kind_t kinds[] = {dnnl_forward_training, dnnl_backward_data,
                                    dnnl_backward_weights};
  dnnl_data_type_t read = c->bf16 ? dnnl_bf16 : dnnl_f32;
  int64_t margin = 2 * c->padding - c->kernel;
  layout any = new_layout(4, (dnnl_dims_t){c->out, c->in, c->kernel, c->kernel},
                          pass == HM_WEIGHT_GRADIENT ? dnnl_f32 : read, NULL);
  layout layouts[OPERANDS] = {channels_last(images, c->height, c->width, c->in,
                                            pass == HM_INPUT_GRADIENT ? dnnl_f32 : read),
                              packed ? packed : any,
                              channels_last(images, (c->height + margin) / c->stride + 1,
                                            (c->width + margin) / c->stride + 1, c->out,
                                            pass == HM_FORWARD ? dnnl_f32 : read)};
  dnnl_primitive_desc_t made = NULL, forward = pass == HM_FORWARD
                                                   ? NULL
                                                   : describe_pass(c, HM_FORWARD, images, NULL);
  check(describe_convolution(&made, engine, kinds[pass], layouts,
                             (dnnl_dims_t){c->stride, c->stride},
                             (dnnl_dims_t){c->padding, c->padding}, forward));
  dnnl_primitive_desc_destroy(forward);
  free_layout(layouts[0]);
  free_layout(any);
  free_layout(layouts[2]);
  return made;
}

static bool plan_repacking(plan *made, const hm_convolution *c, layout packed) {
  int64_t taps = c->kernel * c->kernel;
  layout plain = new_layout(4, (dnnl_dims_t){c->out, c->in, c->kernel, c->kernel}, dnnl_f32,
                            (dnnl_dims_t){c->in * taps, taps, c->kernel, 1});
  bool unpacks = c->pass == HM_WEIGHT_GRADIENT;
  dnnl_primitive_desc_t description = NULL;
  check(dnnl_reorder_primitive_desc_create(&description, unpacks ? packed : plain, engine,
                                           unpacks ? plain : packed, engine, NULL));
  free_layout(plain);
  made->packed_bytes = dnnl_memory_desc_get_size(packed);
  return complete(
      made, description,
      unpacks ? (int[]){DNNL_ARG_TO, DNNL_ARG_FROM} : (int[]){DNNL_ARG_FROM, DNNL_ARG_TO}, 2);
}

static bool plan_convolution(plan *made, const void *problem) {
  const hm_convolution *c = problem;
  int64_t images = ((const convolution *)problem)->images;
  dnnl_primitive_desc_t whole_chunk = describe_pass(c, c->pass, c->chunk, NULL);
  if (!whole_chunk) return false;
  layout packed =
      dnnl_primitive_desc_query_md(whole_chunk, dnnl_query_exec_arg_md, ARGUMENTS[c->pass][1]);
  bool ok = images == 0 ? plan_repacking(made, c, packed)
                        : complete(made, describe_pass(c, c->pass, images, packed),
                                   ARGUMENTS[c->pass], OPERANDS);
  dnnl_primitive_desc_destroy(whole_chunk);
  return ok;
}

static plan *use_convolution(const hm_convolution *shape, int64_t images, const void *const *data) {
  convolution problem = {*shape, images};
  return use_plan((const int64_t *)&problem, plan_convolution, &problem, data);
}

size_t hm_dnnl_packed_bytes(const hm_convolution *shape) {
  const plan *repacking = use_convolution(shape, 0, NULL);
  return repacking ? repacking->packed_bytes : 0;
}

void hm_dnnl_repack(const hm_convolution *shape, void *plain, void *packed) {
  use_convolution(shape, 0, (const void *[OPERANDS]){plain, packed});
}

void hm_dnnl_convolve(const hm_convolution *shape, int64_t images, const void *x,
                      const void *packed, const void *y) {
  use_convolution(shape, images, (const void *[]){x, packed, y});
}
