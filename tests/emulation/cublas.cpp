/* cuBLASLt's product, D = epilogue(alpha op(A) op(B) + beta C), on matrices stored by column. */
#include <cublasLt.h>

#include "numbers.h"

using namespace emulation;

struct emulated_product {
  cublasComputeType_t compute;
  int32_t transposed[2] = {CUBLAS_OP_N, CUBLAS_OP_N};
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void *bias = nullptr;
  int32_t bias_type = -1;
};

struct emulated_layout {
  cudaDataType_t type;
  int64_t rows, columns, leading;
  int32_t batch = 1;
  int64_t batch_stride = 0;

  int64_t at(int64_t item, int64_t row, int64_t column) const {
    return item * batch_stride + column * leading + row;
  }
  void check(const void *data) const {
    require_device(data, (at(batch - 1, rows - 1, columns - 1) + 1) * bytes_of(type));
  }
};

struct emulated_preference {
  cublasLtMatmulAlgo_t algorithm = {{256, 256, 256, 256}, 0};
  uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_MASK;
};

namespace {

template <class T> cublasStatus_t set(T &field, const void *value, size_t bytes) {
  if (bytes != sizeof field) return CUBLAS_STATUS_INVALID_VALUE;
  memcpy(&field, value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

template <class T> cublasStatus_t create(T **made, const T &value) {
  *made = new T(value);
  return CUBLAS_STATUS_SUCCESS;
}

template <class T> cublasStatus_t destroy(T *made) {
  delete made;
  return CUBLAS_STATUS_SUCCESS;
}

struct problem {
  emulated_product how;
  emulated_layout a, b, c, d;

  int64_t inner() const { return how.transposed[0] ? a.rows : a.columns; }

  cublasStatus_t status() const {
    bool fits = (how.transposed[0] ? a.columns : a.rows) == d.rows &&
                (how.transposed[1] ? b.rows : b.columns) == d.columns &&
                (how.transposed[1] ? b.columns : b.rows) == inner() && c.rows == d.rows &&
                c.columns == d.columns;
    for (const emulated_layout *m : {&a, &b, &c, &d})
      fits = fits && m->rows > 0 && m->columns > 0 && m->leading >= m->rows && m->batch == d.batch;
    if (!fits) return CUBLAS_STATUS_INVALID_VALUE;
    /* The manual's table of types. */
    bool known = a.type == b.type && c.type == d.type &&
                 (a.type == CUDA_R_16BF || d.type == CUDA_R_32F) &&
                 (a.type == CUDA_R_32F || how.compute == CUBLAS_COMPUTE_32F) &&
                 (how.bias_type < 0 || how.bias_type == d.type);
    return known ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED;
  }

  float operand(int which, const void *data, int64_t item, int64_t row, int64_t column) const {
    const emulated_layout &m = which ? b : a;
    float value = load(data, m.type,
                       how.transposed[which] ? m.at(item, column, row) : m.at(item, row, column));
    return how.compute == CUBLAS_COMPUTE_32F_FAST_TF32 ? to_tf32(value) : value;
  }

  void solve(int64_t item, float alpha, const void *left, const void *right, float beta,
             const void *added, void *out) const {
    std::vector<float> columns(inner() * d.rows), sum;
    for (int64_t k = 0; k < inner(); k++)
      for (int64_t i = 0; i < d.rows; i++) columns[k * d.rows + i] = operand(0, left, item, i, k);
    for (int64_t j = 0; j < d.columns; j++) {
      sum.assign(d.rows, 0);
      for (int64_t k = 0; k < inner(); k++)
        add_scaled(sum.data(), operand(1, right, item, k, j), &columns[k * d.rows], d.rows);
      for (int64_t i = 0; i < d.rows; i++) {
        float value = alpha * sum[i] + (beta ? beta * load(added, c.type, c.at(item, i, j)) : 0);
        if (how.epilogue & CUBLASLT_EPILOGUE_BIAS) value += load(how.bias, d.type, i);
        if (how.epilogue & CUBLASLT_EPILOGUE_RELU && value < 0) value = 0;
        store(out, d.type, d.at(item, i, j), value);
      }
    }
  }
};

} // namespace

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle) {
  *handle = (cublasLtHandle_t)&threadIdx; /* anything but null */
  return CUBLAS_STATUS_SUCCESS;
}

const char *cublasLtGetStatusString(cublasStatus_t status) {
  const char *texts[] = {"success", "an invalid value", "not supported"};
  return texts[status];
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *product, cublasComputeType_t compute,
                                        cudaDataType_t scale) {
  return scale == CUDA_R_32F ? create(product, {compute}) : CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t product,
                                              cublasLtMatmulDescAttributes_t attribute,
                                              const void *value, size_t bytes) {
  switch (attribute) {
  case CUBLASLT_MATMUL_DESC_EPILOGUE: return set(product->epilogue, value, bytes);
  case CUBLASLT_MATMUL_DESC_BIAS_POINTER: return set(product->bias, value, bytes);
  case CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE: return set(product->bias_type, value, bytes);
  default: return set(product->transposed[attribute], value, bytes);
  }
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *layout, cudaDataType_t type,
                                          uint64_t rows, uint64_t columns, int64_t leading) {
  return create(layout, {type, (int64_t)rows, (int64_t)columns, leading});
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout,
                                                cublasLtMatrixLayoutAttribute_t attribute,
                                                const void *value, size_t bytes) {
  return attribute == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT ? set(layout->batch, value, bytes)
                                                         : set(layout->batch_stride, value, bytes);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *preference) {
  return create(preference, {});
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void *value, size_t bytes) {
  switch (attribute) {
  case CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES:
    return set(preference->algorithm.workspace_bytes, value, bytes);
  case CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK: return set(preference->reductions, value, bytes);
  default: return set(preference->algorithm.alignment[attribute], value, bytes);
  }
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t product) { return destroy(product); }
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  return destroy(layout);
}
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
  return destroy(preference);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t product,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int,
                                              cublasLtMatmulHeuristicResult_t *results,
                                              int *found) {
  cublasLtMatmulAlgo_t algorithm = preference->algorithm;
  algorithm.workspace_bytes = min(algorithm.workspace_bytes, 1024u);
  results[0] = {algorithm, algorithm.workspace_bytes, problem{*product, *a, *b, *c, *d}.status()};
  *found = results[0].state == CUBLAS_STATUS_SUCCESS;
  return results[0].state;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t product,
                              const void *alpha, const void *a, cublasLtMatrixLayout_t a_layout,
                              const void *b, cublasLtMatrixLayout_t b_layout, const void *beta,
                              const void *c, cublasLtMatrixLayout_t c_layout, void *d,
                              cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t *algorithm, void *workspace,
                              size_t workspace_bytes, cudaStream_t stream) {
  problem p = {*product, *a_layout, *b_layout, *c_layout, *d_layout};
  if (p.status()) return p.status();
  require(handle && algorithm, "cublasLtMatmul: no handle or algorithm");
  size_t needed = algorithm->workspace_bytes;
  require(workspace_bytes >= needed && (uintptr_t)workspace % 256 == 0,
          "cublasLtMatmul: the workspace is small or not aligned");
  const void *matrices[] = {a, b, c, d};
  for (int i = 0; i < 4; i++)
    require((uintptr_t)matrices[i] % algorithm->alignment[i] == 0,
            "cublasLtMatmul: a matrix is less aligned than the heuristic was told");
  on_device(stream, [=, alpha = *(const float *)alpha, beta = *(const float *)beta] {
    p.a.check(a), p.b.check(b), p.d.check(d);
    if (beta) p.c.check(c);
    if (p.how.epilogue & CUBLASLT_EPILOGUE_BIAS)
      require_device(p.how.bias, p.d.rows * bytes_of(p.d.type));
    require_device(workspace, needed);
    if (needed) memset(workspace, 0xff, needed);
    for (int item = 0; item < p.d.batch; item++) p.solve(item, alpha, a, b, beta, c, d);
  });
  return CUBLAS_STATUS_SUCCESS;
}
