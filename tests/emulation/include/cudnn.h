/* The part of cuDNN that the backend calls: convolutions in two dimensions, with channels last. */
#pragma once
#include <cuda_runtime.h>

enum cudnnStatus_t { CUDNN_STATUS_SUCCESS, CUDNN_STATUS_BAD_PARAM, CUDNN_STATUS_NOT_SUPPORTED };
enum cudnnDataType_t { CUDNN_DATA_FLOAT = CUDA_R_32F, CUDNN_DATA_BFLOAT16 = CUDA_R_16BF };
enum cudnnTensorFormat_t { CUDNN_TENSOR_NHWC };
enum cudnnConvolutionMode_t { CUDNN_CROSS_CORRELATION };
enum cudnnDeterminism_t { CUDNN_NON_DETERMINISTIC, CUDNN_DETERMINISTIC };
enum cudnnMathType_t {
  CUDNN_DEFAULT_MATH,
  CUDNN_TENSOR_OP_MATH,
  CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION,
  CUDNN_FMA_MATH
};
enum cudnnConvolutionFwdAlgo_t : int { CUDNN_CONVOLUTION_FWD_ALGO_COUNT = 8 };
enum cudnnConvolutionBwdDataAlgo_t : int { CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT = 6 };
enum cudnnConvolutionBwdFilterAlgo_t : int { CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT = 7 };

struct emulated_images {
  cudaDataType_t type;
  int n, h, w, c;
};
struct emulated_filter : emulated_images {};
struct emulated_convolution {
  int pad[2], stride[2], dilation[2];
  cudnnMathType_t math;
};
struct emulated_dnn {
  cudaStream_t stream;
};

typedef emulated_dnn *cudnnHandle_t;
typedef emulated_images *cudnnTensorDescriptor_t;
typedef emulated_filter *cudnnFilterDescriptor_t;
typedef emulated_convolution *cudnnConvolutionDescriptor_t;

template <class Algorithm> struct emulated_ranking {
  Algorithm algo;
  cudnnStatus_t status;
  size_t memory;
  cudnnDeterminism_t determinism;
  cudnnMathType_t mathType;
};
typedef emulated_ranking<cudnnConvolutionFwdAlgo_t> cudnnConvolutionFwdAlgoPerf_t;
typedef emulated_ranking<cudnnConvolutionBwdDataAlgo_t> cudnnConvolutionBwdDataAlgoPerf_t;
typedef emulated_ranking<cudnnConvolutionBwdFilterAlgo_t> cudnnConvolutionBwdFilterAlgoPerf_t;

namespace emulation {

enum { DETERMINISTIC_ALGORITHM = 1, CONVOLUTION_WORKSPACE_BYTES = 512 };
enum operand { X, W, Y };

template <class T> cudnnStatus_t create_descriptor(T **made) {
  *made = new T();
  return CUDNN_STATUS_SUCCESS;
}

template <class T> cudnnStatus_t destroy_descriptor(T *made) {
  delete made;
  return CUDNN_STATUS_SUCCESS;
}

/* The first choice is not deterministic. */
template <class A, class B, class C, class Algorithm>
cudnnStatus_t rank_algorithms(cudnnHandle_t, A, B, cudnnConvolutionDescriptor_t how, C, int wanted,
                              int *found, emulated_ranking<Algorithm> *ranked) {
  *found = min(wanted, 2);
  for (int i = 0; i < *found; i++)
    ranked[i] = {(Algorithm)i, CUDNN_STATUS_SUCCESS, CONVOLUTION_WORKSPACE_BYTES,
                 (cudnnDeterminism_t)i, how->math};
  return CUDNN_STATUS_SUCCESS;
}

template <class A, class B, class C, class Algorithm>
cudnnStatus_t size_workspace(cudnnHandle_t, A, B, cudnnConvolutionDescriptor_t, C, Algorithm,
                             size_t *bytes) {
  *bytes = CONVOLUTION_WORKSPACE_BYTES;
  return CUDNN_STATUS_SUCCESS;
}

} // namespace emulation

inline size_t cudnnGetVersion() { return 0; }
const char *cudnnGetErrorString(cudnnStatus_t status);
cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream);
cudnnStatus_t cudnnSetTensor4dDescriptor(cudnnTensorDescriptor_t images, cudnnTensorFormat_t format,
                                         cudnnDataType_t type, int n, int c, int h, int w);
cudnnStatus_t cudnnSetFilter4dDescriptor(cudnnFilterDescriptor_t filter, cudnnDataType_t type,
                                         cudnnTensorFormat_t format, int k, int c, int h, int w);
cudnnStatus_t cudnnSetConvolution2dDescriptor(cudnnConvolutionDescriptor_t how, int pad_h,
                                              int pad_w, int stride_h, int stride_w, int dilation_h,
                                              int dilation_w, cudnnConvolutionMode_t mode,
                                              cudnnDataType_t compute);
cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t how, cudnnMathType_t math);

#define cudnnCreate emulation::create_descriptor<emulated_dnn>
#define cudnnCreateTensorDescriptor emulation::create_descriptor<emulated_images>
#define cudnnCreateFilterDescriptor emulation::create_descriptor<emulated_filter>
#define cudnnCreateConvolutionDescriptor emulation::create_descriptor<emulated_convolution>
#define cudnnDestroyTensorDescriptor emulation::destroy_descriptor<emulated_images>
#define cudnnDestroyFilterDescriptor emulation::destroy_descriptor<emulated_filter>
#define cudnnDestroyConvolutionDescriptor emulation::destroy_descriptor<emulated_convolution>

#define EMULATED_QUESTIONS(pass, kind, a, b, c)                                                    \
  constexpr auto cudnnGetConvolution##pass##Algorithm_v7 =                                         \
      emulation::rank_algorithms<emulated_##a *, emulated_##b *, emulated_##c *,                   \
                                 cudnnConvolution##kind##Algo_t>;                                  \
  constexpr auto cudnnGetConvolution##pass##WorkspaceSize =                                        \
      emulation::size_workspace<emulated_##a *, emulated_##b *, emulated_##c *,                    \
                                cudnnConvolution##kind##Algo_t>;
EMULATED_QUESTIONS(Forward, Fwd, images, filter, images)
EMULATED_QUESTIONS(BackwardData, BwdData, filter, images, images)
EMULATED_QUESTIONS(BackwardFilter, BwdFilter, images, images, filter)

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void *alpha,
                                      cudnnTensorDescriptor_t x_shape, const void *x,
                                      cudnnFilterDescriptor_t w_shape, const void *w,
                                      cudnnConvolutionDescriptor_t how,
                                      cudnnConvolutionFwdAlgo_t algorithm, void *workspace,
                                      size_t workspace_bytes, const void *beta,
                                      cudnnTensorDescriptor_t y_shape, void *y);
cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t handle, const void *alpha,
                                           cudnnFilterDescriptor_t w_shape, const void *w,
                                           cudnnTensorDescriptor_t y_shape, const void *dy,
                                           cudnnConvolutionDescriptor_t how,
                                           cudnnConvolutionBwdDataAlgo_t algorithm, void *workspace,
                                           size_t workspace_bytes, const void *beta,
                                           cudnnTensorDescriptor_t x_shape, void *dx);
cudnnStatus_t cudnnConvolutionBackwardFilter(
    cudnnHandle_t handle, const void *alpha, cudnnTensorDescriptor_t x_shape, const void *x,
    cudnnTensorDescriptor_t y_shape, const void *dy, cudnnConvolutionDescriptor_t how,
    cudnnConvolutionBwdFilterAlgo_t algorithm, void *workspace, size_t workspace_bytes,
    const void *beta, cudnnFilterDescriptor_t w_shape, void *dw);
