/* The fused layer of a graph network. */
#pragma once
#include "cpu/kernels/product.h"

#define hm_graph_layer ISA(hm_graph_layer)
#define hm_graph_layer_backward ISA(hm_graph_layer_backward)
#define hm_graph_layer_accepts ISA(hm_graph_layer_accepts)

hm_kernel_function hm_graph_layer, hm_graph_layer_backward;
bool hm_graph_layer_accepts(const hm_call *call);
