/* The small transformer block's forward pass, in one kernel that saves nothing. */
#include "cuda/kernels/small_block.cuh"

#include <initializer_list>

#include "cuda/kernels/workbench.cuh"

static workbench lay_out(const hm_call *call, int samples) {
  const hm_tensor *x = call->in[HM_BLOCK_X];
  int width = (int)x->size[2], hidden = (int)call->in[HM_BLOCK_UP]->size[0], used = 0;
  workbench b = {(int)x->size[0],
                 (int)x->size[1],
                 call->attr[HM_BLOCK_FIRST_ONLY] ? 1 : (int)x->size[1],
                 samples,
                 width / (int)call->attr[HM_BLOCK_HEADS],
                 (float)call->attr[HM_BLOCK_EPS]};
  int rows = (int)round_up(samples * b.tokens, TILE), vector_length = 0;
  for (int i = 0; i < INPUTS; i++) {
    b.in[i] = matrix_of(call->in[i]);
    b.start[i + 1] = i == HM_BLOCK_X ? 0 : b.start[i] + (int)hm_count(call->in[i]);
    b.vector_start[i] = vector_length;
    if (call->in[i]->dims == 1) vector_length += (int)hm_count(call->in[i]);
  }
  for (int layer = QKV; layer <= DOWN; layer++)
    b.weights[layer] = {used, (int)b.in[input_of(layer)].rows, (int)b.in[input_of(layer)].width};
  b.vectors = {used, 1, vector_length};
  for (wide_pane *p : {&b.x, &b.stream}) *p = {used, rows, width};
  for (wide_pane *p : {&b.log_sums, &b.alongs}) *p = {used, rows, width / OCTET};
  for (narrow_pane *p : {&b.normed1, &b.mixed, &b.normed2}) *p = {used, rows, width};
  b.qkv = {used, rows, 3 * width}, b.hidden = {used, rows, hidden};
  b.forward_bytes = used;
  for (wide_pane *p : {&b.dnormed, &b.dstream}) *p = {used, rows, width};
  for (narrow_pane *p : {&b.rounded, &b.dmixed}) *p = {used, rows, width};
  b.dqkv = {used, rows, 3 * width}, b.slopes = {used, rows, hidden};
  b.backward_bytes = used;
  return b;
}

/* Groups are as large as fits, unless that would leave processors idle. */
workbench workbench_for(const hm_call *call) {
  const int64_t *size = call->in[HM_BLOCK_X]->size;
  int samples = (int)hm_min(MOST_ROWS / size[1], hm_ceil_div(size[0], gpu.processors));
  for (;; samples--) {
    workbench b = lay_out(call, samples);
    if (samples == 1 || (size_t)b.backward_bytes <= gpu.shared_bytes) return b;
  }
}

bool is_small_block(const hm_call *call) {
  const int64_t *size = call->in[HM_BLOCK_X]->size, hidden = call->in[HM_BLOCK_UP]->size[0];
  return size[0] * size[1] <= INT32_MAX && size[1] <= MOST_ROWS && size[2] % TILE == 0 &&
         hidden % TILE == 0 && size[2] * hm_max(size[2], hidden) <= 1 << 16 &&
         (size_t)lay_out(call, 1).backward_bytes <= gpu.shared_bytes;
}

bool small_block(hm_call *call) {
  workbench b = workbench_for(call);
  float *out = floats(call->out);
  return launch<TEAM>(grid_for(b, b.forward_bytes), [=] __device__() {
    stage_parameters(b);
    for (int number = blockIdx.x; number * b.samples < b.batch; number += gridDim.x) {
      group g(b, number);
      run_to_hidden<false>(g);
      apply_layer(b, DOWN, b.hidden, [&](int row, int column, float first, float second) {
        if (g.result_row(row) < 0) return;
        *(float2 *)(out + g.result_row(row) * b.x.width + column) =
            make_float2(first + b.stream.get(row, column), second + b.stream.get(row, column + 1));
      });
    }
  });
}
