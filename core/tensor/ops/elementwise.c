/* Elementwise ops. Their arithmetic is in kernels/elementwise.h. */
#include "tensor/ops/formula.h"

static bool binary_shape(const hm_call *call, hm_tensor *out) {
  return broadcast(out, call->in[1]);
}

static bool compare_shape(const hm_call *call, hm_tensor *out) {
  out->dtype = HM_U8;
  return broadcast(out, call->in[1]);
}

static bool where_shape(const hm_call *call, hm_tensor *out) {
  out->dtype = call->in[1]->dtype;
  return broadcast(out, call->in[1]) && broadcast(out, call->in[2]);
}

static void times(hm_call *call, hm_tensor *slope) { call->grad_in[0] = mul(call->grad, slope); }
static void over(hm_call *call, hm_tensor *run) { call->grad_in[0] = divide(call->grad, run); }
static hm_tensor *one_minus(const hm_call *call, hm_tensor *x) { return sub(number(call, 1), x); }

/* scale * exp(-rate * x^2) */
static hm_tensor *bell(const hm_call *call, double scale, double rate) {
  hm_tensor *square = mul(call->in[0], call->in[0]);
  return mul(unary("exp", mul(square, number(call, -rate))), number(call, scale));
}

static void flat_gradient(hm_call *call) { call->grad_in[0] = zeros_like(call->grad); }
static void neg_gradient(hm_call *call) { call->grad_in[0] = unary("neg", call->grad); }
static void abs_gradient(hm_call *call) { times(call, unary("sign", call->in[0])); }
static void exp_gradient(hm_call *call) { times(call, call->out); }
static void log_gradient(hm_call *call) { over(call, call->in[0]); }
static void log1p_gradient(hm_call *call) { over(call, add(call->in[0], number(call, 1))); }
static void sqrt_gradient(hm_call *call) { over(call, add(call->out, call->out)); }
static void sin_gradient(hm_call *call) { times(call, unary("cos", call->in[0])); }
static void cos_gradient(hm_call *call) { times(call, unary("neg", unary("sin", call->in[0]))); }
static void erf_gradient(hm_call *call) { times(call, bell(call, M_2_SQRTPI, 1)); }
static void tanh_gradient(hm_call *call) {
  times(call, one_minus(call, mul(call->out, call->out)));
}
static void relu_gradient(hm_call *call) { times(call, unary("sign", call->out)); }

static void sigmoid_gradient(hm_call *call) {
  times(call, mul(call->out, one_minus(call, call->out)));
}

/* Phi(x) + x phi(x) */
static void gelu_gradient(hm_call *call) {
  hm_tensor *x = call->in[0], *half = number(call, 0.5);
  hm_tensor *cdf = add(mul(unary("erf", mul(x, number(call, M_SQRT1_2))), half), half);
  times(call, add(cdf, mul(x, bell(call, M_2_SQRTPI * M_SQRT1_2 / 2, 0.5))));
}

static void sub_gradient(hm_call *call) {
  call->grad_in[0] = call->grad;
  if (call->needs[1]) call->grad_in[1] = unary("neg", call->grad);
}

static void mul_gradient(hm_call *call) {
  for (int i = 0; i < 2; i++)
    if (call->needs[i]) call->grad_in[i] = mul(call->grad, call->in[1 - i]);
}

static void div_gradient(hm_call *call) {
  over(call, call->in[1]);
  if (call->needs[1])
    call->grad_in[1] = unary("neg", mul(call->grad_in[0], divide(call->in[0], call->in[1])));
}

/* b a^(b-1) and a^b log a, with their limits of 0 at b = 0 and at a = 0. */
static void pow_gradient(hm_call *call) {
  hm_tensor *a = call->in[0], *b = call->in[1], *zero = number(call, 0);
  if (call->needs[0])
    times(call, where(b, mul(b, HM_OP("pow", .in = {a, sub(b, number(call, 1))})), zero));
  if (call->needs[1])
    call->grad_in[1] =
        mul(call->grad, where(a, mul(HM_OP("pow", .in = {a, b}), unary("log", a)), zero));
}

static void remainder_gradient(hm_call *call) {
  call->grad_in[0] = call->grad;
  if (call->needs[1])
    call->grad_in[1] =
        mul(call->grad, unary("neg", unary("floor", divide(call->in[0], call->in[1]))));
}

/* Sends the gradient to input `first` where the mask is set, and to the next one elsewhere. */
static void route(hm_call *call, hm_tensor *mask, int first) {
  hm_tensor *zero = number(call, 0);
  if (call->needs[first]) call->grad_in[first] = where(mask, call->grad, zero);
  if (call->needs[first + 1]) call->grad_in[first + 1] = where(mask, zero, call->grad);
}

static void maximum_gradient(hm_call *call) {
  route(call, HM_OP("ge", .in = {call->in[0], call->in[1]}), 0);
}

static void minimum_gradient(hm_call *call) {
  route(call, HM_OP("le", .in = {call->in[0], call->in[1]}), 0);
}

static void where_gradient(hm_call *call) { route(call, call->in[0], 1); }

enum { PLAIN = HM_STRIDED, FROM_IN = PLAIN | HM_SAVES_INPUTS, FROM_OUT = PLAIN | HM_SAVES_OUTPUT };

const hm_op hm_elementwise_ops[] = {
    {"neg", "x:f", "", PLAIN, .gradient = neg_gradient},
    {"abs", "x:f", "", FROM_IN, .gradient = abs_gradient},
    {"sign", "x:f", "", PLAIN, .gradient = flat_gradient},
    {"floor", "x:f", "", PLAIN, .gradient = flat_gradient},
    {"ceil", "x:f", "", PLAIN, .gradient = flat_gradient},
    {"round", "x:f", "", PLAIN, .gradient = flat_gradient},
    {"exp", "x:f", "", FROM_OUT, .gradient = exp_gradient},
    {"log", "x:f", "", FROM_IN, .gradient = log_gradient},
    {"log1p", "x:f", "", FROM_IN, .gradient = log1p_gradient},
    {"sqrt", "x:f", "", FROM_OUT, .gradient = sqrt_gradient},
    {"sin", "x:f", "", FROM_IN, .gradient = sin_gradient},
    {"cos", "x:f", "", FROM_IN, .gradient = cos_gradient},
    {"erf", "x:f", "", FROM_IN, .gradient = erf_gradient},
    {"tanh", "x:f", "", FROM_OUT, .gradient = tanh_gradient},
    {"sigmoid", "x:f", "", FROM_OUT, .gradient = sigmoid_gradient},
    {"relu", "x:f", "", FROM_OUT, .gradient = relu_gradient},
    {"gelu", "x:f", "", FROM_IN, .gradient = gelu_gradient},

    {"add", "a:n b:n", "", PLAIN, binary_shape, .gradient = pass_gradient},
    {"sub", "a:n b:n", "", PLAIN, binary_shape, .gradient = sub_gradient},
    {"mul", "a:n b:n", "", FROM_IN, binary_shape, .gradient = mul_gradient},
    {"div", "a:f b:f", "", FROM_IN, binary_shape, .gradient = div_gradient},
    {"pow", "a:f b:f", "", FROM_IN, binary_shape, .gradient = pow_gradient},
    {"remainder", "a:n b:n", "", FROM_IN, binary_shape, .gradient = remainder_gradient},
    {"maximum", "a:n b:n", "", FROM_IN, binary_shape, .gradient = maximum_gradient},
    {"minimum", "a:n b:n", "", FROM_IN, binary_shape, .gradient = minimum_gradient},

    {"eq", "a:n b:n", "", PLAIN, .shape = compare_shape},
    {"ne", "a:n b:n", "", PLAIN, .shape = compare_shape},
    {"lt", "a:n b:n", "", PLAIN, .shape = compare_shape},
    {"le", "a:n b:n", "", PLAIN, .shape = compare_shape},
    {"gt", "a:n b:n", "", PLAIN, .shape = compare_shape},
    {"ge", "a:n b:n", "", PLAIN, .shape = compare_shape},
    {"where", "mask:m a:s b:s", "", FROM_IN, where_shape, .gradient = where_gradient},
    {0},
};
