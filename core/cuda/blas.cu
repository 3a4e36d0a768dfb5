/* cuBLAS is column-major, so it is asked for out^T = b^T a^T. Its first heuristic choice is taken:
 * nothing is timed, so the same shapes always give the same bits. */
#include <cublasLt.h>

#include "cuda/blas.cuh"
#include "cuda/plans.cuh"
#include "cuda/replay.cuh"

static cublasLtHandle_t library;
static const size_t MOST_WORKSPACE = 32 << 20;

static bool succeeded(cublasStatus_t status) {
  return status == CUBLAS_STATUS_SUCCESS || HM_FAIL("cuBLAS: %s", cublasLtGetStatusString(status));
}

struct layout {
  int64_t rows, columns, stride, batch_stride, narrow, transposed, alignment;
};

struct product_key {
  layout matrices[4]; /* in cuBLAS's order: b, a, addend, out */
  int64_t batch, bias_alignment, tf32;
};

struct product_plan {
  cublasLtMatmulDesc_t operation = nullptr;
  cublasLtMatrixLayout_t matrices[4] = {};
  cublasLtMatmulHeuristicResult_t choice = {};

  ~product_plan() {
    if (operation) cublasLtMatmulDescDestroy(operation);
    for (cublasLtMatrixLayout_t matrix : matrices)
      if (matrix) cublasLtMatrixLayoutDestroy(matrix);
  }
};

static int64_t alignment_of(uintptr_t bits) { return (int64_t)1 << __builtin_ctzll(bits | 16); }

static layout layout_of(factor x, int64_t rows, int64_t columns) {
  if (x.transposed) std::swap(rows, columns);
  uintptr_t steps = (x.stride | x.batch_stride) * (x.narrow ? 2 : 4);
  return {columns,
          rows,
          x.stride,
          x.batch_stride,
          x.narrow,
          x.transposed,
          alignment_of((uintptr_t)x.data | steps)};
}

template <class T>
static bool set(product_plan &plan, cublasLtMatmulDescAttributes_t attribute, T value) {
  return succeeded(cublasLtMatmulDescSetAttribute(plan.operation, attribute, &value, sizeof value));
}

template <class T>
static bool set(cublasLtMatrixLayout_t matrix, cublasLtMatrixLayoutAttribute_t attribute, T value) {
  return succeeded(cublasLtMatrixLayoutSetAttribute(matrix, attribute, &value, sizeof value));
}

template <class T>
static bool set(cublasLtMatmulPreference_t wishes, cublasLtMatmulPreferenceAttributes_t attribute,
                T value) {
  return succeeded(cublasLtMatmulPreferenceSetAttribute(wishes, attribute, &value, sizeof value));
}

static bool describe(product_plan &plan, const product_key &key, const void *bias) {
  for (int i = 0; i < 4; i++) {
    const layout &x = key.matrices[i];
    if (!succeeded(cublasLtMatrixLayoutCreate(
            &plan.matrices[i], x.narrow ? CUDA_R_16BF : CUDA_R_32F, x.rows, x.columns, x.stride)) ||
        !set(plan.matrices[i], CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, (int32_t)key.batch) ||
        !set(plan.matrices[i], CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, x.batch_stride))
      return false;
  }
  auto turn = [&](int i) {
    return (int32_t)(key.matrices[i].transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
  };
  cublasComputeType_t arithmetic = key.tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
  return succeeded(cublasLtMatmulDescCreate(&plan.operation, arithmetic, CUDA_R_32F)) &&
         set(plan, CUBLASLT_MATMUL_DESC_TRANSA, turn(0)) &&
         set(plan, CUBLASLT_MATMUL_DESC_TRANSB, turn(1)) &&
         (!bias || (set(plan, CUBLASLT_MATMUL_DESC_EPILOGUE, (uint32_t)CUBLASLT_EPILOGUE_BIAS) &&
                    set(plan, CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias)));
}

static bool choose(product_plan &plan, const product_key &key) {
  const cublasLtMatmulPreferenceAttributes_t alignments[] = {
      CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
      CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES};
  cublasLtMatmulPreference_t wishes;
  if (!succeeded(cublasLtMatmulPreferenceCreate(&wishes))) return false;
  bool ok = set(wishes, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, (uint64_t)MOST_WORKSPACE);
  for (int i = 0; i < 4; i++) {
    int64_t bytes = hm_min(key.matrices[i].alignment, i == 3 ? key.bias_alignment : 16);
    ok = ok && set(wishes, alignments[i], (uint32_t)bytes);
  }
  int found = 0;
  cublasLtMatrixLayout_t *x = plan.matrices;
  ok = ok && succeeded(cublasLtMatmulAlgoGetHeuristic(library, plan.operation, x[0], x[1], x[2],
                                                      x[3], wishes, 1, &plan.choice, &found));
  cublasLtMatmulPreferenceDestroy(wishes);
  return ok && (found > 0 || HM_FAIL("cuBLAS has no kernel for this product"));
}

bool multiply(const hm_call *call, const product &p) {
  if (!flush() || (!library && !succeeded(cublasLtCreate(&library)))) return false;
  int64_t m = p.out.rows, n = p.out.width;
  factor out = plain(p.out), addend = plain(p.addend.data ? p.addend : p.out);
  out.batch_stride = addend.batch_stride = p.batch > 1 ? m * n : 0;
  product_key key = {{layout_of(p.b, p.k, n), layout_of(p.a, m, p.k), layout_of(addend, m, n),
                      layout_of(out, m, n)},
                     p.batch,
                     p.bias ? alignment_of((uintptr_t)p.bias) : 256,
                     may_round(call) && !p.a.narrow};
  product_plan *plan = plan_for<product_plan>(
      key, [&](product_plan &fresh) { return describe(fresh, key, p.bias) && choose(fresh, key); });
  if (!plan || (p.bias && !set(*plan, CUBLASLT_MATMUL_DESC_BIAS_POINTER, p.bias))) return false;
  static void *workspaces[2]; /* one for each stream; recordings keep their addresses */
  void *&workspace = workspaces[is_aside()];
  if (!workspace && !succeeded(cudaMalloc(&workspace, MOST_WORKSPACE))) return false;
  const float one = 1, beta = p.addend.data ? 1 : 0;
  cublasLtMatrixLayout_t *x = plan->matrices;
  return succeeded(cublasLtMatmul(library, plan->operation, &one, p.b.data, x[0], p.a.data, x[1],
                                  &beta, addend.data, x[2], p.out.data, x[3], &plan->choice.algo,
                                  workspace, MOST_WORKSPACE, gpu.stream));
}
