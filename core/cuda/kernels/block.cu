/* The transformer block when products may round. All that lies between its products is bf16, except
 * the residual stream. */
#include "cuda/blas.cuh"
#include "cuda/kernels/attention.cuh"
#include "cuda/kernels/norm.cuh"
#include "cuda/kernels/small_block.cuh"
#include "cuda/replay.cuh"

extern "C" {
#include "tensor/ops/attention.h"
}

/* The parameters that products read as bf16. */
enum { QKV, OUT, UP, DOWN, QKV_BIAS, UP_BIAS, ROUNDED };
static const int INPUT_OF[ROUNDED] = {HM_BLOCK_QKV,  HM_BLOCK_OUT,     HM_BLOCK_UP,
                                      HM_BLOCK_DOWN, HM_BLOCK_QKV + 1, HM_BLOCK_UP + 1};

struct block {
  matrix rounded[ROUNDED];
  row_norm norm1, norm2; /* norm2.x is the stream after attention */
  matrix normed1, normed2;
  attention heads;
  matrix raised, hidden; /* before and after GELU */
};

static bool place(hm_call *call, block &b) {
  hm_tensor *const *in = call->in;
  int64_t width = hm_width(call->out), hidden = in[HM_BLOCK_UP]->size[0];
  int64_t tokens = hm_rows(in[HM_BLOCK_X]), rows = hm_rows(call->out);
  return place_saved(call, [&](arena &saved) {
    auto norm_of = [&](matrix x, int gain) {
      return row_norm{x, matrix_of(in[gain]), matrix_of(in[gain + 1]), saved.take<float2>(x.rows)};
    };
    for (int i = 0; i < ROUNDED; i++)
      b.rounded[i] = saved.take(hm_rows(in[INPUT_OF[i]]), hm_width(in[INPUT_OF[i]]), true);
    b.norm1 = norm_of(matrix_of(in[HM_BLOCK_X]), HM_BLOCK_NORM1);
    b.normed1 = saved.take(tokens, width, true);
    b.heads = attention(in[HM_BLOCK_X], call->out, call->attr[HM_BLOCK_HEADS], saved);
    b.norm2 = norm_of(saved.take(rows, width), HM_BLOCK_NORM2);
    b.normed2 = saved.take(rows, width, true);
    b.raised = saved.take(rows, hidden, true);
    b.hidden = saved.take(rows, hidden, true);
  });
}

struct conversions {
  matrix from[ROUNDED], to[ROUNDED];
  int64_t start[ROUNDED + 1];
};

static bool round_parameters(const hm_call *call, const block &b) {
  conversions list = {};
  for (int i = 0; i < ROUNDED; i++) {
    list.from[i] = matrix_of(call->in[INPUT_OF[i]], OCTET);
    list.to[i] = matrix_at(b.rounded[i].data, list.from[i].rows, OCTET, true);
    list.start[i + 1] = list.start[i] + list.from[i].rows;
  }
  return for_each(list.start[ROUNDED], [=] __device__(int64_t at) {
    int i = 0;
    while (at >= list.start[i + 1]) i++;
    list.to[i].store(at - list.start[i], 0, list.from[i].load(at - list.start[i], 0));
  });
}

/* y = gelu(x), or with `backward` y times its slope. */
static bool gelu(matrix x, matrix y, bool backward) {
  return for_each(x.rows * x.width / OCTET, [=] __device__(int64_t i) {
    uint4 *own = (uint4 *)y.data + i;
    octet value = unpack(((const uint4 *)x.data)[i]), grad = backward ? unpack(*own) : octet{};
    EACH_OF_OCTET(j) {
      float slope, result = hm_gelu_with_slope(value[j], &slope);
      value[j] = backward ? grad[j] * slope : result;
    }
    *own = pack(value);
  });
}

static bool transformer_block(hm_call *call) {
  if (is_small_block(call)) return small_block(call);
  block b;
  if (!place(call, b)) return false;
  float eps = (float)call->attr[HM_BLOCK_EPS];
  return replay(call, {hm_data(call->out), hm_data(call->saved)}, [&] {
    matrix skip = b.norm2.x;
    if (b.heads.queries == b.heads.tokens) {
      skip = b.norm1.x;
    } else {
      matrix firsts = b.norm1.x;
      firsts.stride *= b.heads.tokens;
      convert(skip, firsts);
    }
    return round_parameters(call, b) && normalise_rows(b.norm1, eps, b.normed1) &&
           project(call, b.normed1, b.rounded[QKV], b.heads.qkv, b.rounded[QKV_BIAS].data) &&
           attend(b.heads) &&
           project(call, b.heads.out, b.rounded[OUT], b.norm2.x, floats(call->in[HM_BLOCK_OUT + 1]),
                   skip) &&
           normalise_rows(b.norm2, eps, b.normed2) &&
           project(call, b.normed2, b.rounded[UP], b.raised, b.rounded[UP_BIAS].data) &&
           gelu(b.raised, b.hidden, false) &&
           project(call, b.hidden, b.rounded[DOWN], matrix_of(call->out),
                   floats(call->in[HM_BLOCK_DOWN + 1]), b.norm2.x);
  });
}

static bool transformer_block_backward(hm_call *call) {
  if (is_small_block(call)) return small_block_backward(call);
  block b;
  if (!place(call, b)) return false;
  matrix rounded_grad, draised, dnormed2, dstream, rounded_dstream, dmixed, dqkv, dnormed1;
  auto place_gradients = [&](arena parts) {
    auto like = [&](matrix x) { return parts.take(x.rows, x.width, x.narrow); };
    rounded_grad = like(b.normed2), draised = like(b.raised), dnormed2 = like(b.normed2);
    dstream = like(b.norm2.x), rounded_dstream = like(b.normed2), dmixed = like(b.heads.out);
    dqkv = like(b.heads.qkv), dnormed1 = like(b.normed1);
    return parts.next;
  };
  void *room = hm_scratch(call, place_gradients({0}));
  place_gradients({(uintptr_t)room});

  auto wanted = [&](int input) { return floats(call->grad_in[input]); };
  auto through = [&](int layer, matrix dy, matrix x, matrix dx) {
    matrix dweight = matrix_of(call->grad_in[INPUT_OF[layer]]);
    return aside([&] { return weight_gradient(call, dy, x, dweight); }) &&
           input_gradient(call, dy, b.rounded[layer], dx);
  };
  matrix grad = matrix_of(call->grad);
  parameter_sums sums = {{
      {rounded_grad, wanted(HM_BLOCK_DOWN + 1)},
      {draised, wanted(HM_BLOCK_UP + 1)},
      {dnormed2, wanted(HM_BLOCK_NORM2 + 1), wanted(HM_BLOCK_NORM2), b.norm2},
      {rounded_dstream, wanted(HM_BLOCK_OUT + 1)},
      {dqkv, wanted(HM_BLOCK_QKV + 1)},
      {dnormed1, wanted(HM_BLOCK_NORM1 + 1), wanted(HM_BLOCK_NORM1), b.norm1},
  }};
  auto launches = [&] {
    return convert(rounded_grad, grad) && through(DOWN, rounded_grad, b.hidden, draised) &&
           gelu(b.raised, draised, true) && through(UP, draised, b.normed2, dnormed2) &&
           norm_input_gradient(b.norm2, dnormed2, dstream, grad, 1, rounded_dstream) &&
           through(OUT, rounded_dstream, b.heads.out, dmixed) &&
           attention_gradient(b.heads, dmixed, dqkv) && through(QKV, dqkv, b.normed1, dnormed1) &&
           norm_input_gradient(b.norm1, dnormed1, matrix_of(call->grad_in[HM_BLOCK_X]), dstream,
                               b.heads.tokens / b.heads.queries);
  };
  /* Small buffers move from step to step, so the sums into them are not recorded. */
  return replay(call,
                {room, grad.data, hm_data(call->saved), wanted(HM_BLOCK_X), wanted(HM_BLOCK_QKV),
                 wanted(HM_BLOCK_OUT), wanted(HM_BLOCK_UP), wanted(HM_BLOCK_DOWN)},
                launches) &&
         sum_parameters(call, sums);
}

static bool block_accepts(const hm_call *call) {
  int64_t hidden = call->in[HM_BLOCK_UP]->size[0];
  return attention_takes(call, hm_width(call->in[HM_BLOCK_X]), call->attr[HM_BLOCK_HEADS]) &&
         hidden > 0 && hidden % OCTET == 0;
}

const hm_kernel block_kernels[] = {
    {"transformer_block", transformer_block, transformer_block_backward, block_accepts}, {}};
