/* Recording and releasing the nodes of the tape. */
#include "tensor/autograd.h"

#include <stdlib.h>
#include <string.h>

static bool grad_enabled = true;
static uint64_t tape_length;

bool hm_grad_enabled(void) { return grad_enabled; }

bool hm_set_grad(bool enabled) {
  bool previous = grad_enabled;
  grad_enabled = enabled;
  return previous;
}

static hm_node *new_node(int inputs) {
  hm_node *node = hm_allocate(1, sizeof *node + inputs * sizeof node->in[0]);
  if (!node) return NULL;
  node->references = 1;
  node->position = ++tape_length;
  node->inputs = inputs;
  return node;
}

static hm_snapshot snapshot(const hm_tensor *tensor, bool with_elements) {
  if (!tensor) return (hm_snapshot){0};
  hm_tensor header = *tensor;
  if (!with_elements) header.storage = NULL;
  return (hm_snapshot){hm_tensor_alias(&header), tensor->storage->version};
}

bool hm_record(const hm_call *call, hm_node *const *parents) {
  hm_node *node = call->out->node = new_node(call->inputs);
  if (!node) return false;
  node->op = call->op;
  node->bf16 = call->bf16;
  memcpy(node->attr, call->attr, sizeof node->attr);
  node->out = snapshot(call->out, call->op->flags & HM_SAVES_OUTPUT);
  node->saved = hm_tensor_retain(call->saved);
  for (int i = 0; i < call->inputs; i++) {
    bool written = hm_signature_of(call->op)->input_kind[i] == 'w'; /* no gradient reads these */
    node->in[i].value = snapshot(call->in[i], call->op->flags & HM_SAVES_INPUTS && !written);
    node->in[i].parent = parents[i];
    if (parents[i]) parents[i]->references++;
  }
  return !hm_failed();
}

void hm_node_spend(hm_node *node) {
  if (node->spent) return;
  node->spent = true;
  hm_tensor_release(node->out.tensor);
  hm_tensor_release(node->saved);
  for (int i = 0; i < node->inputs; i++) hm_tensor_release(node->in[i].value.tensor);
}

void hm_node_release(hm_node *node) {
  if (!node || --node->references > 0) return;
  node->next = NULL;
  while (node) {
    hm_node *rest = node->next;
    for (int i = 0; i < node->inputs; i++) {
      hm_node *parent = node->in[i].parent;
      if (!parent || --parent->references > 0) continue;
      parent->next = rest;
      rest = parent;
    }
    hm_node_spend(node);
    hm_tensor_release(node->grad);
    free(node);
    node = rest;
  }
}

hm_tensor *hm_tensor_detach(hm_tensor *tensor) {
  hm_clear_error();
  return hm_tensor_alias(tensor);
}

bool hm_tensor_requires_grad(const hm_tensor *tensor) { return tensor->node; }
bool hm_tensor_has_history(const hm_tensor *tensor) { return tensor->node && tensor->node->op; }

bool hm_tensor_set_requires_grad(hm_tensor *tensor, bool required) {
  hm_clear_error();
  if (required == hm_tensor_requires_grad(tensor)) return true;
  if (hm_tensor_has_history(tensor))
    return HM_FAIL("requires_grad: this tensor has a history; use :detach()");
  if (tensor->dtype != HM_F32)
    return HM_FAIL("requires_grad: needs an f32 tensor, got %s", hm_dtype_name(tensor->dtype));
  hm_node_release(tensor->node);
  tensor->node = required ? new_node(0) : NULL;
  return !hm_failed();
}

hm_tensor *hm_tensor_get_grad(const hm_tensor *tensor) {
  return tensor->node ? tensor->node->grad : NULL;
}

void hm_tensor_clear_grad(hm_tensor *tensor) {
  if (!tensor->node) return;
  hm_tensor_release(tensor->node->grad);
  tensor->node->grad = NULL;
}
