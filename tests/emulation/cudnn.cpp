/* cuDNN's convolution. Each direction sums the same terms, x[n, i, j, c] w[k, r, s, c] y[n, p, q,
 * k], with one of the three left out. */
#include <cudnn.h>

#include "numbers.h"

using namespace emulation;

namespace {

struct problem {
  operand result;
  emulated_images shape[3];
  const void *data[3];
  emulated_convolution how;

  int64_t count(int which) const {
    return (int64_t)shape[which].n * shape[which].h * shape[which].w * shape[which].c;
  }

  int output_side(int axis, int input, int window) const {
    return 1 +
           (input + 2 * how.pad[axis] - (window - 1) * how.dilation[axis] - 1) / how.stride[axis];
  }

  bool fits() const {
    const auto &[x, w, y] = shape;
    return x.type == w.type && x.type == y.type && x.n == y.n && x.c == w.c && y.c == w.n &&
           y.h == output_side(0, x.h, w.h) && y.w == output_side(1, x.w, w.w);
  }

  void add_terms(float *xs, float *ws, float *ys) const {
    const auto &[x, w, y] = shape;
    for (int64_t place = 0; place < count(Y) / y.c; place++)
      for (int64_t tap = 0; tap < (int64_t)w.h * w.w; tap++) {
        int64_t i = place / y.w % y.h * how.stride[0] - how.pad[0] + tap / w.w * how.dilation[0];
        int64_t j = place % y.w * how.stride[1] - how.pad[1] + tap % w.w * how.dilation[1];
        if (i < 0 || i >= x.h || j < 0 || j >= x.w) continue;
        float *pixel = xs + ((place / y.w / y.h * x.h + i) * x.w + j) * x.c;
        for (int64_t k = 0; k < y.c; k++) {
          float *weights = ws + (k * w.h * w.w + tap) * x.c, &out = ys[place * y.c + k];
          if (result == X) add_scaled(pixel, out, weights, x.c);
          if (result == W) add_scaled(weights, out, pixel, x.c);
          for (int c = 0; result == Y && c < x.c; c++) out += pixel[c] * weights[c];
        }
      }
  }

  /* On f32, every kind of math but FMA allows TF32. */
  void solve(float alpha, float beta) const {
    cudaDataType_t type = shape[X].type;
    std::vector<float> values[3];
    for (int which = 0; which < 3; which++) {
      require_device(data[which], count(which) * bytes_of(type));
      values[which].resize(count(which));
      for (int64_t i = 0; which != result && i < count(which); i++) {
        float value = load(data[which], type, i);
        values[which][i] = how.math == CUDNN_FMA_MATH ? value : to_tf32(value);
      }
    }
    add_terms(values[X].data(), values[W].data(), values[Y].data());
    for (int64_t i = 0; i < count(result); i++)
      store((void *)data[result], type, i,
            alpha * values[result][i] + (beta ? beta * load(data[result], type, i) : 0));
  }
};

cudnnStatus_t convolve(cudnnHandle_t handle, const problem &p, const void *alpha, const void *beta,
                       int algorithm, void *workspace, size_t workspace_bytes) {
  if (!p.fits() || workspace_bytes < CONVOLUTION_WORKSPACE_BYTES) return CUDNN_STATUS_BAD_PARAM;
  require(algorithm == DETERMINISTIC_ALGORITHM, "a convolution that is not deterministic");
  on_device(handle->stream, [=, alpha = *(const float *)alpha, beta = *(const float *)beta] {
    require_device(workspace, workspace_bytes);
    memset(workspace, 0xff, CONVOLUTION_WORKSPACE_BYTES);
    p.solve(alpha, beta);
  });
  return CUDNN_STATUS_SUCCESS;
}

} // namespace

const char *cudnnGetErrorString(cudnnStatus_t status) {
  const char *texts[] = {"CUDNN_STATUS_SUCCESS", "CUDNN_STATUS_BAD_PARAM",
                         "CUDNN_STATUS_NOT_SUPPORTED"};
  return texts[status];
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetTensor4dDescriptor(cudnnTensorDescriptor_t images, cudnnTensorFormat_t,
                                         cudnnDataType_t type, int n, int c, int h, int w) {
  *images = {(cudaDataType_t)type, n, h, w, c};
  return min(min(n, c), min(h, w)) > 0 ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_BAD_PARAM;
}

cudnnStatus_t cudnnSetFilter4dDescriptor(cudnnFilterDescriptor_t filter, cudnnDataType_t type,
                                         cudnnTensorFormat_t format, int k, int c, int h, int w) {
  return cudnnSetTensor4dDescriptor(filter, format, type, k, c, h, w);
}

cudnnStatus_t cudnnSetConvolution2dDescriptor(cudnnConvolutionDescriptor_t how, int pad_h,
                                              int pad_w, int stride_h, int stride_w, int dilation_h,
                                              int dilation_w, cudnnConvolutionMode_t,
                                              cudnnDataType_t compute) {
  *how = {{pad_h, pad_w}, {stride_h, stride_w}, {dilation_h, dilation_w}, how->math};
  return compute == CUDNN_DATA_FLOAT ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_NOT_SUPPORTED;
}

cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t how, cudnnMathType_t math) {
  how->math = math;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void *alpha,
                                      cudnnTensorDescriptor_t x_shape, const void *x,
                                      cudnnFilterDescriptor_t w_shape, const void *w,
                                      cudnnConvolutionDescriptor_t how,
                                      cudnnConvolutionFwdAlgo_t algorithm, void *workspace,
                                      size_t workspace_bytes, const void *beta,
                                      cudnnTensorDescriptor_t y_shape, void *y) {
  return convolve(handle, {Y, {*x_shape, *w_shape, *y_shape}, {x, w, y}, *how}, alpha, beta,
                  algorithm, workspace, workspace_bytes);
}

cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t handle, const void *alpha,
                                           cudnnFilterDescriptor_t w_shape, const void *w,
                                           cudnnTensorDescriptor_t y_shape, const void *dy,
                                           cudnnConvolutionDescriptor_t how,
                                           cudnnConvolutionBwdDataAlgo_t algorithm, void *workspace,
                                           size_t workspace_bytes, const void *beta,
                                           cudnnTensorDescriptor_t x_shape, void *dx) {
  return convolve(handle, {X, {*x_shape, *w_shape, *y_shape}, {dx, w, dy}, *how}, alpha, beta,
                  algorithm, workspace, workspace_bytes);
}

cudnnStatus_t cudnnConvolutionBackwardFilter(
    cudnnHandle_t handle, const void *alpha, cudnnTensorDescriptor_t x_shape, const void *x,
    cudnnTensorDescriptor_t y_shape, const void *dy, cudnnConvolutionDescriptor_t how,
    cudnnConvolutionBwdFilterAlgo_t algorithm, void *workspace, size_t workspace_bytes,
    const void *beta, cudnnFilterDescriptor_t w_shape, void *dw) {
  return convolve(handle, {W, {*x_shape, *w_shape, *y_shape}, {x, dw, dy}, *how}, alpha, beta,
                  algorithm, workspace, workspace_bytes);
}
