/* The first layers of models for tables. */
#include "cuda/kernels/grouping.cuh"
#include "cuda/kernels/matrix.cuh"

extern "C" {
#include "tensor/ops/columns.h"
}

/* The gradient of each code's row of the table. That for the code at (row, column) starts at
 * grad[row * row_stride + column * column_stride]. */
static bool table_gradient(const hm_call *call, int codes_input, const float *grad,
                           int64_t row_stride, int64_t column_stride) {
  const hm_tensor *codes = call->in[codes_input], *table = call->in[codes_input + 1];
  float *dtable = floats(call->grad_in[codes_input + 1]);
  int64_t columns = codes->size[1], width = table->size[1];
  indices code = INDICES("code", call, codes, table->size[0]);
  return !dtable || gather_sent<float, plus>(
                        call, hm_count(codes), table->size[0], width,
                        [=] __device__(int64_t i) { return code[i]; },
                        [=] __device__(int64_t i, int64_t d) {
                          int64_t row = quotient(i, columns);
                          return grad[row * row_stride + (i - row * columns) * column_stride + d];
                        },
                        [=] __device__(int64_t place, int64_t d, float total) {
                          dtable[place * width + d] = total;
                        });
}

static bool embedding_sum(hm_call *call) {
  const float *x = floats(call->in[0]), *table = floats(call->in[2]);
  int64_t columns = call->in[1]->size[1], width = call->out->size[1];
  indices code = INDICES("code", call, call->in[1], call->in[2]->size[0]);
  float *out = floats(call->out);
  bool relu = call->attr[0];
  return for_each(hm_count(call->out), [=] __device__(int64_t at) {
    int64_t row = quotient(at, width);
    float total = x[at];
    for (int64_t c = 0; c < columns; c++) {
      int64_t place = code[row * columns + c];
      if (place >= 0) total += table[(place - row) * width + at];
    }
    out[at] = relu ? hm_relu(total) : total;
  });
}

static bool embedding_sum_backward(hm_call *call) {
  const float *grad = floats(call->grad), *out = floats(call->out);
  int64_t count = hm_count(call->grad);
  float *dx = call->grad_in[0] ? floats(call->grad_in[0]) : scratch<float>(call, count);
  bool relu = call->attr[0];
  return for_each(count,
                  [=] __device__(int64_t at) { dx[at] = !relu || out[at] > 0 ? grad[at] : 0; }) &&
         table_gradient(call, 1, dx, call->out->size[1], 0);
}

static bool column_tokens(hm_call *call) {
  hm_tensor *const *in = call->in;
  const float *numbers = floats(in[HM_TOKENS_NUMBERS]), *scale = floats(in[HM_TOKENS_SCALE]);
  const float *missing = floats(in[HM_TOKENS_MISSING]), *absent = floats(in[HM_TOKENS_ABSENT]);
  const float *table = floats(in[HM_TOKENS_TABLE]), *first = floats(in[HM_TOKENS_CLASS]);
  const float *position = floats(in[HM_TOKENS_POSITION]);
  indices code = INDICES("code", call, in[HM_TOKENS_CODES], in[HM_TOKENS_TABLE]->size[0]);
  int64_t n = in[HM_TOKENS_NUMBERS]->size[1], c = in[HM_TOKENS_CODES]->size[1];
  int64_t width = call->out->size[2];
  float *out = floats(call->out);
  return for_each(hm_count(call->out), [=] __device__(int64_t at) {
    int64_t token = quotient(at, width), d = at - token * width, row = quotient(token, 1 + n + c);
    int64_t column = token - row * (1 + n + c) - 1;
    float value = first[d];
    if (column >= n) {
      int64_t place = code[row * c + column - n];
      value = place < 0 ? 0 : table[place * width + d];
    } else if (column >= 0) {
      value = numbers[row * n + column] * scale[column * width + d];
      if (missing) value += missing[row * n + column] * absent[column * width + d];
    }
    out[at] = value + position[(column + 1) * width + d];
  });
}

/* Sums over the batch: plain, weighted by the numbers, and weighted by their absence. */
static bool column_tokens_backward(hm_call *call) {
  hm_tensor *const *in = call->in, *const *wanted = call->grad_in;
  int64_t n = in[HM_TOKENS_NUMBERS]->size[1], tokens = call->out->size[1];
  int64_t width = call->out->size[2], padded = round_up(width, OCTET), rows = call->out->size[0];
  const float *numbers = floats(in[HM_TOKENS_NUMBERS]), *missing = floats(in[HM_TOKENS_MISSING]);
  float *dposition = floats(wanted[HM_TOKENS_POSITION]), *dfirst = floats(wanted[HM_TOKENS_CLASS]);
  float *dscale = floats(wanted[HM_TOKENS_SCALE]), *dabsent = floats(wanted[HM_TOKENS_ABSENT]);
  matrix grad = matrix_of(call->grad);
  auto add = [=] __device__(column_walk walk, octet * sums) {
    int64_t token = quotient(walk.column, padded);
    bool numeric = token >= 1 && token <= n;
    for (int64_t row = walk.first; row < rows; row += walk.step) {
      float number = numeric ? numbers[row * n + token - 1] : 0;
      float absence = numeric && missing ? missing[row * n + token - 1] : 0;
      octet g = grad.load(row * tokens + token, walk.column - token * padded);
      EACH_OF_OCTET(j)
      sums[0][j] += g[j], sums[1][j] += g[j] * number, sums[2][j] += g[j] * absence;
    }
  };
  auto finish = [=] __device__(int64_t column, const float *sums) {
    int64_t token = quotient(column, padded), d = column - token * padded;
    if (d >= width) return;
    if (dposition) dposition[token * width + d] = sums[0];
    if (dfirst && token == 0) dfirst[d] = sums[0];
    if (dscale && token >= 1 && token <= n) dscale[(token - 1) * width + d] = sums[1];
    if (dabsent && token >= 1 && token <= n) dabsent[(token - 1) * width + d] = sums[2];
  };
  return sum_columns<3>(call, rows, tokens * padded, add, finish) &&
         table_gradient(call, HM_TOKENS_CODES, floats(call->grad) + (1 + n) * width, tokens * width,
                        width);
}

/* The data's own gradient is left to the composed form. */
static bool column_tokens_accepts(const hm_call *call) {
  const hm_tensor *missing = call->in[HM_TOKENS_MISSING];
  return !call->in[HM_TOKENS_NUMBERS]->node && !(missing && missing->node);
}

const hm_kernel column_kernels[] = {
    {"embedding_sum", embedding_sum, embedding_sum_backward},
    {"column_tokens", column_tokens, column_tokens_backward, column_tokens_accepts},
    {},
};
