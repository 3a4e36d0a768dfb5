/* The calls that differ between oneDNN 2 and 3. Each leaves its result NULL on a failure. */
#pragma once
#include <dnnl.h>
#include <stdlib.h>

#if DNNL_VERSION_MAJOR >= 3
typedef const_dnnl_memory_desc_t layout;

/* Without strides, the primitive chooses them. */
static layout new_layout(int dims, const dnnl_dims_t sizes, dnnl_data_type_t type,
                         const dnnl_dim_t *strides) {
  dnnl_memory_desc_t made = NULL;
  if (strides) dnnl_memory_desc_create_with_strides(&made, dims, sizes, type, strides);
  else dnnl_memory_desc_create_with_tag(&made, dims, sizes, type, dnnl_format_tag_any);
  return made;
}

static void free_layout(layout made) { dnnl_memory_desc_destroy((dnnl_memory_desc_t)made); }

static dnnl_status_t describe_product(dnnl_primitive_desc_t *made, dnnl_engine_t engine,
                                      const layout *l) {
  return dnnl_matmul_primitive_desc_create(made, engine, l[0], l[1], NULL, l[2], NULL);
}

/* `l` has the images, the weights and the result. `forward` is NULL for the forward pass itself. */
static dnnl_status_t describe_convolution(dnnl_primitive_desc_t *made, dnnl_engine_t engine,
                                          dnnl_prop_kind_t pass, const layout *l,
                                          const dnnl_dims_t stride, const dnnl_dims_t pad,
                                          const_dnnl_primitive_desc_t forward) {
  const dnnl_alg_kind_t direct = dnnl_convolution_direct;
  if (pass == dnnl_backward_data)
    return dnnl_convolution_backward_data_primitive_desc_create(
        made, engine, direct, l[0], l[1], l[2], stride, NULL, pad, pad, forward, NULL);
  if (pass == dnnl_backward_weights)
    return dnnl_convolution_backward_weights_primitive_desc_create(
        made, engine, direct, l[0], l[1], NULL, l[2], stride, NULL, pad, pad, forward, NULL);
  return dnnl_convolution_forward_primitive_desc_create(made, engine, pass, direct, l[0], l[1],
                                                        NULL, l[2], stride, NULL, pad, pad, NULL);
}
#else
typedef const dnnl_memory_desc_t *layout;

static layout new_layout(int dims, const dnnl_dims_t sizes, dnnl_data_type_t type,
                         const dnnl_dim_t *strides) {
  dnnl_memory_desc_t *made = calloc(1, sizeof *made);
  if (strides) dnnl_memory_desc_init_by_strides(made, dims, sizes, type, strides);
  else dnnl_memory_desc_init_by_tag(made, dims, sizes, type, dnnl_format_tag_any);
  return made;
}

static void free_layout(layout made) { free((void *)made); }

static dnnl_status_t describe_product(dnnl_primitive_desc_t *made, dnnl_engine_t engine,
                                      const layout *l) {
  dnnl_matmul_desc_t product;
  dnnl_status_t status = dnnl_matmul_desc_init(&product, l[0], l[1], NULL, l[2]);
  return status != dnnl_success ? status
                                : dnnl_primitive_desc_create(made, &product, NULL, engine, NULL);
}

static dnnl_status_t describe_convolution(dnnl_primitive_desc_t *made, dnnl_engine_t engine,
                                          dnnl_prop_kind_t pass, const layout *l,
                                          const dnnl_dims_t stride, const dnnl_dims_t pad,
                                          const_dnnl_primitive_desc_t forward) {
  const dnnl_alg_kind_t direct = dnnl_convolution_direct;
  dnnl_convolution_desc_t c;
  dnnl_status_t status;
  if (pass == dnnl_backward_data)
    status =
        dnnl_convolution_backward_data_desc_init(&c, direct, l[0], l[1], l[2], stride, pad, pad);
  else if (pass == dnnl_backward_weights)
    status = dnnl_convolution_backward_weights_desc_init(&c, direct, l[0], l[1], NULL, l[2], stride,
                                                         pad, pad);
  else
    status = dnnl_convolution_forward_desc_init(&c, pass, direct, l[0], l[1], NULL, l[2], stride,
                                                pad, pad);
  return status != dnnl_success ? status
                                : dnnl_primitive_desc_create(made, &c, NULL, engine, forward);
}
#endif
