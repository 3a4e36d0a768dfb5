/* One weight's update under SGD and Adam, as PyTorch defines them. */
#pragma once
#include "kernels/inline.h"

/* Inputs. The gradient is multiplied by `scale`; the optimiser's own buffers come last. */
enum { HM_UPDATE_WEIGHT, HM_UPDATE_GRAD, HM_UPDATE_SCALE, HM_UPDATE_AVERAGE, HM_UPDATE_BUFFERS };
/* Attributes. */
enum { HM_UPDATE_LR, HM_UPDATE_DECAY, HM_UPDATE_AVERAGE_RATE, HM_UPDATE_OWN };
enum { HM_SGD_MOMENTUM = HM_UPDATE_OWN, HM_SGD_NESTEROV };
enum { HM_ADAM_BETA1 = HM_UPDATE_OWN, HM_ADAM_BETA2, HM_ADAM_EPS, HM_ADAM_STEP, HM_ADAM_DECOUPLED };

typedef struct {
  float lr, decay, momentum;
  bool nesterov;
} hm_sgd;

HM_INLINE hm_sgd hm_sgd_of(const double *attr) {
  hm_sgd sgd = {(float)attr[HM_UPDATE_LR], (float)attr[HM_UPDATE_DECAY],
                (float)attr[HM_SGD_MOMENTUM], attr[HM_SGD_NESTEROV] != 0};
  return sgd;
}

HM_INLINE float hm_sgd_update(hm_sgd sgd, float weight, float grad, float *velocity) {
  grad += sgd.decay * weight;
  *velocity = sgd.momentum * *velocity + grad;
  return weight - sgd.lr * (sgd.nesterov ? grad + sgd.momentum * *velocity : *velocity);
}

typedef struct {
  float rate1, rate2, eps;
  float step_size, unbias2; /* lr / (1 - beta1^t) and 1 / sqrt(1 - beta2^t) */
  float decay, shrink;      /* Adam's decay of the gradient; AdamW's of the weight */
} hm_adam;

HM_INLINE hm_adam hm_adam_of(const double *attr) {
  double lr = attr[HM_UPDATE_LR], decay = attr[HM_UPDATE_DECAY], t = attr[HM_ADAM_STEP];
  bool decoupled = attr[HM_ADAM_DECOUPLED] != 0;
  hm_adam adam = {(float)(1 - attr[HM_ADAM_BETA1]),
                  (float)(1 - attr[HM_ADAM_BETA2]),
                  (float)attr[HM_ADAM_EPS],
                  (float)(lr / (1 - pow(attr[HM_ADAM_BETA1], t))),
                  (float)(1 / sqrt(1 - pow(attr[HM_ADAM_BETA2], t))),
                  (float)(decoupled ? 0 : decay),
                  (float)(decoupled ? 1 - lr * decay : 1)};
  return adam;
}

HM_INLINE float hm_adam_update(hm_adam adam, float weight, float grad, float *mean, float *square) {
  grad += adam.decay * weight;
  *mean += adam.rate1 * (grad - *mean);
  *square += adam.rate2 * (grad * grad - *square);
  return weight * adam.shrink - adam.step_size * *mean / (sqrtf(*square) * adam.unbias2 + adam.eps);
}
