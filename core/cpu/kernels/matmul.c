/* Batches of matrix products, on operands as they lie. */
#include "cpu/kernels/bands.h"

static bool as_matrix(const hm_tensor *x, hm_matrix *matrix) {
  int64_t rows = x->size[x->dims - 2], columns = x->size[x->dims - 1];
  int64_t row_stride = x->stride[x->dims - 2], column_stride = x->stride[x->dims - 1];
  if ((columns <= 1 || column_stride == 1) && (rows <= 1 || row_stride >= columns))
    *matrix = (hm_matrix){hm_data(x), rows <= 1 ? columns : row_stride, false};
  else if ((rows <= 1 || row_stride == 1) && column_stride >= rows)
    *matrix = (hm_matrix){hm_data(x), column_stride, true};
  else return false;
  return true;
}

/* Where x's matrix for entry `index` of the broadcast batch starts. */
static const float *batch_entry(const hm_tensor *x, const hm_tensor *out, int64_t index) {
  const float *data = hm_data(x);
  for (int d = x->dims - 3, o = out->dims - 3; d >= 0; index /= out->size[o], d--, o--)
    if (x->size[d] > 1) data += index % out->size[o] * x->stride[d];
  return data;
}

typedef struct {
  const hm_tensor *a, *b, *out;
  hm_product first;
  int64_t bands; /* in each product */
} batch;

static void multiply_batch(const void *context, hm_range range) {
  const batch *job = context;
  hm_product p = job->first;
  for (int64_t item = range.first; item < range.last; item++) {
    int64_t entry = item / job->bands, row = item % job->bands * band_rows(&p);
    p.a.data = batch_entry(job->a, job->out, entry);
    p.b.data = batch_entry(job->b, job->out, entry);
    p.c = job->first.c + entry * p.m * p.n;
    multiply_band(&p, (hm_range){.first = row, .last = hm_min(row + band_rows(&p), p.m)});
  }
}

static const hm_tensor *operand(hm_tensor *x, hm_matrix *matrix) {
  if (as_matrix(x, matrix)) return x;
  x = hm_contiguous(x, HM_F32);
  if (x) *matrix = (hm_matrix){hm_data(x), hm_width(x), false};
  return x;
}

static bool matmul(hm_call *call) {
  const hm_tensor *out = call->out;
  int64_t m = out->size[out->dims - 2], n = hm_width(out);
  batch job = {.out = out,
               .first = {m, n, hm_width(call->in[0]), .c = hm_data(out), .c_stride = n}};
  job.a = operand(call->in[0], &job.first.a);
  job.b = operand(call->in[1], &job.first.b);
  if (!job.a || !job.b) return false;
  job.bands = hm_ceil_div(m, band_rows(&job.first));
  double band_ns = 200 + row_ns(&job.first) * (double)m / (double)job.bands;
  hm_parallel(hm_count(out) / (m * n) * job.bands, hm_grain(band_ns), band_ns, multiply_batch,
              &job);
  return hm_dnnl_succeeded();
}

const hm_kernel ISA(hm_matmul_kernels)[] = {
    {"matmul", .forward = matmul},
    {0},
};
