/* Running out of memory anywhere in a training step is an error, and leaks nothing. */
#include "check.h"

/* The pool's sizes are multiples of this, so a limit that rises by it meets every new peak. */
enum { GRAIN = 64, MOST_TENSORS = 96 };

/* The references that one attempt holds. After a failure every helper returns NULL. */
static struct {
  hm_tensor *tensors[MOST_TENSORS];
  int count;
  bool failed;
} held;

static hm_tensor *hold(hm_tensor *tensor) {
  assert_true(held.count < MOST_TENSORS);
  held.failed |= !tensor;
  return held.tensors[held.count++] = tensor;
}

static void release_all(void) {
  while (held.count > 0) hm_tensor_release(held.tensors[--held.count]);
  held.failed = false;
}

static hm_tensor *apply(const char *name, const hm_arguments *arguments) {
  return held.failed ? NULL : hold(hm_apply(hm_op_find(name), arguments));
}
#define OP(name, ...) apply(name, &(hm_arguments){__VA_ARGS__})

/* Normal values as a leaf, or labels 1 and 2. */
static hm_tensor *drawn(hm_dtype dtype, int dims, const int64_t *size) {
  if (held.failed || !hold(hm_tensor_new(HM_CPU, dtype, dims, size))) return NULL;
  hm_arguments draw = {.in = {held.tensors[held.count - 1]}, .attr = {1, 0, held.count, 0, 2}};
  assert_true(hm_apply_inplace(hm_op_find(dtype == HM_F32 ? "normal" : "randint"), &draw));
  assert_true(dtype != HM_F32 || hm_tensor_set_requires_grad(draw.in[0], true));
  return draw.in[0];
}
#define SIZES(...)                                                                                 \
  sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), (int64_t[]) { __VA_ARGS__ }
#define LEAF(...) drawn(HM_F32, SIZES(__VA_ARGS__))
#define LABELS(...) drawn(HM_I32, SIZES(__VA_ARGS__))

static hm_tensor *transformer(void) {
  hm_tensor *vector = LEAF(16), *square = LEAF(16, 16), *numbers = LEAF(3, 1);
  if (numbers) hm_tensor_set_requires_grad(numbers, false);
  hm_tensor *x = OP("column_tokens",
                    .in = {numbers, LEAF(1, 16), LABELS(3, 1), LEAF(2, 16), vector, LEAF(3, 16)});
  return OP("transformer_block",
            .in = {x, vector, vector, LEAF(48, 16), LEAF(48), square, vector, vector, vector,
                   square, vector, square, vector},
            .attr = {2, true, 1e-5});
}

static hm_tensor *perceptron(void) {
  hm_tensor *x =
      OP("embedding_sum", .in = {LEAF(4, 64), LABELS(4, 2), LEAF(2, 64)}, .attr = {true});
  x = OP("linear", .in = {x, LEAF(5, 64), LEAF(5)}, .attr = {2});
  return OP("layer_norm", .in = {x, LEAF(5), LEAF(5)}, .attr = {1e-5});
}

static hm_tensor *losses(void) {
  hm_tensor *z = OP("normalize", .in = {LEAF(40, 3)}, .attr = {1e-12}), *labels = LABELS(40);
  return OP("add", .in = {OP("cross_entropy", .in = {z, labels}),
                          OP("contrastive", .in = {z, labels}, .attr = {0.5})});
}

static hm_tensor *primitives(void) {
  hm_tensor *x = OP("transpose", .in = {LEAF(9, 9)}, .attr = {1, 2});
  x = OP("gather", .in = {x, OP("argsort", .in = {x}, .attr = {2})}, .attr = {2});
  x = OP("matmul", .in = {OP("expand", .in = {LEAF(9)}, .attr = {2, 9, 9}), OP("gelu", .in = {x})});
  x = OP("cat", .in = {x, OP("cast", .in = {x}, .attr = {HM_BF16}), LABELS(1, 9)}, .attr = {1});
  x = OP("index_put", .in = {x, LABELS(3), LEAF(3, 9)}, .attr = {1, true});
  return OP("logsumexp", .in = {OP("narrow", .in = {x}, .attr = {2, 2, 5})}, .attr = {1});
}

static hm_tensor *graph(void) {
  hm_tensor *z = LEAF(20, 2), *neighbours = OP("knn", .in = {z}, .attr = {3});
  hm_tensor *spread = OP("propagate", .in = {z, z, neighbours}, .attr = {0.5, 1, 1e-6, 50});
  return OP("mul", .in = {spread, z});
}

/* Forward, backward, and a digest of the result and the gradients. */
static bool attempt(hm_tensor *(*forward)(void), char *digest) {
  hm_tensor *results[MOST_TENSORS] = {forward()};
  int count = 1;
  if (held.failed || !hm_backward(results[0], results[0])) return false;
  for (int i = 0; i < held.count; i++)
    if (hm_tensor_get_grad(held.tensors[i])) results[count++] = hm_tensor_get_grad(held.tensors[i]);
  assert_true(count > 1);
  return hm_tensor_digest(results, count, digest);
}

static void fail_at_every_limit(hm_tensor *(*forward)(void)) {
  char expected[65], digest[65];
  assert_true(attempt(forward, expected));
  release_all();
  int limit = 0;
  for (bool done = false; !done; limit += GRAIN) {
    double previous = hm_set_memory_limit(limit);
    done = attempt(forward, digest);
    if (!done) assert_error("out of memory");
    hm_set_memory_limit(previous);
    release_all();
    assert_near(hm_memory_used(), 0, 0);
  }
  assert_true(limit > GRAIN);
  assert_string_equal(digest, expected);
}

static void fail_everywhere(bool fused) {
  hm_tensor *(*const passes[])(void) = {transformer, perceptron, losses, primitives, graph};
  hm_set_fusion(fused);
  for (size_t i = 0; i < sizeof passes / sizeof *passes; i++) fail_at_every_limit(passes[i]);
}

static void fused_ops_leak_nothing(void **state) {
  (void)state;
  fail_everywhere(true);
}

static void composed_ops_leak_nothing(void **state) {
  (void)state;
  fail_everywhere(false);
}

int main(void) {
  hm_set_threads(1);
  const struct CMUnitTest tests[] = {cmocka_unit_test(fused_ops_leak_nothing),
                                     cmocka_unit_test(composed_ops_leak_nothing)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
