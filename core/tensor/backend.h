/* What a device provides. A backend knows nothing of autograd. */
#pragma once
#include "tensor/op.h"

/* Receives validated, contiguous (unless HM_STRIDED) inputs and an allocated, non-empty result. */
typedef bool hm_kernel_function(hm_call *call);

typedef struct {
  const char *op;
  hm_kernel_function *forward;
  /* Fused ops only. Overwrites each grad_in that is not NULL. */
  hm_kernel_function *backward;
  /* Fused ops only, optional. The composed form runs for the calls that this declines. */
  bool (*accepts)(const hm_call *call);
} hm_kernel;

typedef struct {
  const char *description;
  bool prefers_bf16;
  size_t memory_bytes; /* a GPU's */
  void *(*allocate)(size_t bytes);
  void (*free)(void *data);
  bool (*upload)(void *device, const void *host, size_t bytes);
  bool (*download)(void *host, const void *device, size_t bytes);
  bool (*synchronise)(void);
  /* Runs a kernel in whatever context the device needs. */
  bool (*launch)(hm_kernel_function *kernel, hm_call *call);
  /* A NULL-terminated list of tables, each ending in a zeroed entry. */
  const hm_kernel *const *kernels;
} hm_backend;

const hm_backend *hm_cpu_backend(void);
/* NULL with an error if the device cannot be used. */
const hm_backend *hm_backend_of(hm_device device);
void hm_attach_kernels(hm_device device, const hm_backend *backend);
/* NULL if the device has no kernel for the op. */
const hm_kernel *hm_kernel_of(const hm_op *op, hm_device device);
const char *hm_device_name(hm_device device);
