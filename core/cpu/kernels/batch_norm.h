/* Batch norm in pieces, for kernels that do it on their way. Each piece takes whole rows, as a
 * count of elements. */
#pragma once
#include "cpu/kernels/kernels.h"
#include "tensor/ops/batch_norm.h"

#define hm_norm_measure ISA(hm_norm_measure)
#define hm_norm_apply ISA(hm_norm_apply)
#define hm_norm_apply_bf16 ISA(hm_norm_apply_bf16)
#define hm_norm_correlate ISA(hm_norm_correlate)
#define hm_norm_finish ISA(hm_norm_finish)

/* y = activation((x - mean) * factor + shift), where factor = gain * scale. Each array repeats its
 * channels to a length of `period`, so that narrow rows still fill the vectors. */
typedef struct {
  int64_t channels, period;
  bool training;
  float slope;
  float *mean, *scale, *factor, *shift;
} normaliser;

static inline int64_t norm_period(int64_t channels) { return channels * hm_max(1, 256 / channels); }
static inline size_t norm_bytes(int64_t channels) {
  return 4 * norm_period(channels) * sizeof(float);
}

/* Lays the arrays out in `memory`, which forward fills and keeps for backward. */
static inline normaliser normaliser_at(float *memory, int64_t channels, const double *attr) {
  int64_t period = norm_period(channels);
  return (normaliser){
      channels, period,          attr[HM_NORM_TRAINING] != 0, (float)attr[HM_NORM_SLOPE],
      memory,   memory + period, memory + 2 * period,         memory + 3 * period};
}

/* Fills the arrays for `x`, and moves the running moments. Not for use inside a task. */
bool hm_norm_measure(const normaliser *norm, const hm_call *call, const hm_tensor *x,
                     hm_tensor *const *in, const double *attr);
void hm_norm_apply(const normaliser *norm, float *y, const float *x, int64_t count);
void hm_norm_apply_bf16(const normaliser *norm, uint16_t *y, const float *x, int64_t count);

/* Backward's first pass. With d the gradient before the activation, adds d and d (x - mean) to
 * `sums`, [2][period]. */
void hm_norm_correlate(const normaliser *norm, float *sums, const float *x, const float *grad,
                       int64_t count);
/* Its second, from `partials` such sums: the gradients of x (input 0; `grad` may be that gradient's
 * own memory) and of the gain and shift (the inputs from `first`). Not for use inside a task. */
void hm_norm_finish(const normaliser *norm, const hm_call *call, int first, float *sums,
                    int64_t partials, const float *grad);
