/* Whole-matrix passes that several layers share. */
#include "cuda/kernels/matrix.cuh"

#include <utility>

bool convert(matrix to, matrix from, matrix bias, matrix addend) {
  return for_octets(to.rows, to.width, [=] __device__(int64_t row, int64_t column) {
    octet x = from.load(row, column);
    octet b = bias.data ? bias.load(0, column) : octet{};
    octet a = addend.data ? addend.load(row, column) : octet{};
    EACH_OF_OCTET(j) x[j] += b[j] + a[j];
    to.store(row, column, x);
  });
}

bool sum_rows(const hm_call *call, matrix x, float *sums) {
  return !sums || sum_rows_into(call, x, [=] __device__(int64_t column, const float *total) {
    sums[column] = *total;
  });
}

void widen(const hm_tensor *x) {
  hm_storage *narrow = x ? x->storage : nullptr;
  if (!narrow || !narrow->narrowed) return;
  hm_storage *wide = hm_storage_new(HM_CUDA, narrow->bytes);
  int64_t count = (int64_t)narrow->bytes / 4;
  if (wide && convert(matrix_at(wide->data, 1, count), matrix_at(narrow->data, 1, count, true))) {
    std::swap(narrow->data, wide->data);
    narrow->narrowed = false;
  }
  hm_storage_release(wide);
}

void widen_arguments(const hm_call *call) {
  for (int i = 0; i < call->inputs; i++) widen(call->in[i]);
  widen(call->out);
  widen(call->grad);
}
