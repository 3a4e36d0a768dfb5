/* cuDNN's first deterministic suggestion is taken. Nothing is timed. */
#include <cudnn.h>

#include "cuda/dnn.cuh"
#include "cuda/plans.cuh"

static cudnnHandle_t library;
static const size_t MOST_WORKSPACE = (size_t)1 << 30;

static bool succeeded(cudnnStatus_t status) {
  return status == CUDNN_STATUS_SUCCESS || HM_FAIL("cuDNN: %s", cudnnGetErrorString(status));
}

struct convolution_key {
  convolution_shape shape;
  convolution_pass pass;
};

struct convolution_plan {
  cudnnTensorDescriptor_t x = nullptr, y = nullptr;
  cudnnFilterDescriptor_t w = nullptr;
  cudnnConvolutionDescriptor_t window = nullptr;
  int algorithm = 0;
  size_t workspace_bytes = 0;

  ~convolution_plan() {
    if (x) cudnnDestroyTensorDescriptor(x);
    if (y) cudnnDestroyTensorDescriptor(y);
    if (w) cudnnDestroyFilterDescriptor(w);
    if (window) cudnnDestroyConvolutionDescriptor(window);
  }
};

static bool describe(convolution_plan &p, const convolution_shape &s) {
  cudnnDataType_t type = s.narrow ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT;
  const cudnnTensorFormat_t order = CUDNN_TENSOR_NHWC;
  return succeeded(cudnnCreateTensorDescriptor(&p.x)) &&
         succeeded(cudnnCreateTensorDescriptor(&p.y)) &&
         succeeded(cudnnCreateFilterDescriptor(&p.w)) &&
         succeeded(cudnnCreateConvolutionDescriptor(&p.window)) &&
         succeeded(cudnnSetTensor4dDescriptor(p.x, order, type, s.batch, s.channels, s.height,
                                              s.width)) &&
         succeeded(cudnnSetTensor4dDescriptor(p.y, order, type, s.batch, s.outputs, s.out_height,
                                              s.out_width)) &&
         succeeded(cudnnSetFilter4dDescriptor(p.w, type, order, s.outputs, s.channels, s.kernel,
                                              s.kernel)) &&
         succeeded(cudnnSetConvolution2dDescriptor(p.window, s.padding, s.padding, s.stride,
                                                   s.stride, 1, 1, CUDNN_CROSS_CORRELATION,
                                                   CUDNN_DATA_FLOAT)) &&
         succeeded(cudnnSetConvolutionMathType(p.window,
                                               s.narrow ? CUDNN_TENSOR_OP_MATH : CUDNN_FMA_MATH));
}

/* The three passes ask their questions with the same arguments, in different orders. */
template <class Suggestion, class Suggest, class Measure, class A, class B, class C>
static bool choose(convolution_plan &p, Suggest suggest, Measure measure, A a, B b, C c) {
  enum { MOST = 16 };
  Suggestion list[MOST];
  int count = 0;
  if (!succeeded(suggest(library, a, b, p.window, c, MOST, &count, list))) return false;
  for (const Suggestion *s = list; s < list + count; s++) {
    p.algorithm = s->algo;
    if (s->status == CUDNN_STATUS_SUCCESS && s->determinism == CUDNN_DETERMINISTIC &&
        measure(library, a, b, p.window, c, s->algo, &p.workspace_bytes) == CUDNN_STATUS_SUCCESS &&
        p.workspace_bytes <= MOST_WORKSPACE)
      return true;
  }
  return HM_FAIL("cuDNN has no deterministic kernel for this convolution");
}

static bool choose(convolution_plan &p, convolution_pass pass) {
  if (pass == FOR_OUTPUT)
    return choose<cudnnConvolutionFwdAlgoPerf_t>(p, cudnnGetConvolutionForwardAlgorithm_v7,
                                                 cudnnGetConvolutionForwardWorkspaceSize, p.x, p.w,
                                                 p.y);
  if (pass == FOR_INPUT_GRADIENT)
    return choose<cudnnConvolutionBwdDataAlgoPerf_t>(p, cudnnGetConvolutionBackwardDataAlgorithm_v7,
                                                     cudnnGetConvolutionBackwardDataWorkspaceSize,
                                                     p.w, p.y, p.x);
  return choose<cudnnConvolutionBwdFilterAlgoPerf_t>(
      p, cudnnGetConvolutionBackwardFilterAlgorithm_v7,
      cudnnGetConvolutionBackwardFilterWorkspaceSize, p.x, p.y, p.w);
}

bool convolve(const hm_call *call, const convolution_shape &shape, convolution_pass pass, void *x,
              void *w, void *y) {
  if (!flush() || (!library && !(succeeded(cudnnCreate(&library)) &&
                                 succeeded(cudnnSetStream(library, gpu.stream)))))
    return false;
  convolution_plan *p =
      plan_for<convolution_plan>(convolution_key{shape, pass}, [&](convolution_plan &fresh) {
        return describe(fresh, shape) && choose(fresh, pass);
      });
  void *workspace = p ? hm_scratch(call, p->workspace_bytes) : nullptr;
  if (!workspace) return false;
  const float one = 1, zero = 0;
  if (pass == FOR_OUTPUT)
    return succeeded(cudnnConvolutionForward(library, &one, p->x, x, p->w, w, p->window,
                                             (cudnnConvolutionFwdAlgo_t)p->algorithm, workspace,
                                             p->workspace_bytes, &zero, p->y, y));
  if (pass == FOR_INPUT_GRADIENT)
    return succeeded(cudnnConvolutionBackwardData(library, &one, p->w, w, p->y, y, p->window,
                                                  (cudnnConvolutionBwdDataAlgo_t)p->algorithm,
                                                  workspace, p->workspace_bytes, &zero, p->x, x));
  return succeeded(cudnnConvolutionBackwardFilter(library, &one, p->x, x, p->y, y, p->window,
                                                  (cudnnConvolutionBwdFilterAlgo_t)p->algorithm,
                                                  workspace, p->workspace_bytes, &zero, p->w, w));
}
