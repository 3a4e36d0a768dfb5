/* The backward walk. It alone accumulates gradients and undoes broadcasting. */
#include <stdlib.h>
#include <string.h>

#include "tensor/autograd.h"
#include "tensor/backend.h"

static int later_first(const void *a, const void *b) {
  return (*(hm_node *const *)a)->position < (*(hm_node *const *)b)->position ? 1 : -1;
}

/* The nodes that `root` depends on, last recorded first; for free(). */
static hm_node **list_nodes(hm_node *root, size_t *count) {
  hm_node *last = root;
  root->next = NULL;
  *count = 0;
  for (hm_node *node = root; node; node = node->next, ++*count)
    for (int i = 0; i < node->inputs; i++) {
      hm_node *parent = node->in[i].parent;
      if (!parent || !parent->op || parent->queued) continue;
      parent->queued = true;
      parent->next = NULL;
      last = last->next = parent;
    }
  hm_node **nodes = hm_allocate(*count, sizeof(hm_node *));
  size_t i = 0;
  for (hm_node *node = root; node; node = node->next) {
    node->queued = false;
    if (nodes) nodes[i++] = node;
  }
  if (nodes) qsort(nodes, *count, sizeof(hm_node *), later_first);
  return nodes;
}

static hm_tensor *sum_to_shape(hm_tensor *grad, const hm_tensor *shape) {
  while (grad && grad->dims > shape->dims) grad = HM_OP("sum", .in = {grad}, .attr = {1, false});
  for (int d = 0; grad && d < shape->dims; d++)
    if (grad->size[d] != shape->size[d]) grad = HM_OP("sum", .in = {grad}, .attr = {d + 1, true});
  return grad;
}

/* A leaf's gradient is the user's to change, so it must share its elements with nothing. */
static bool is_exclusive(const hm_tensor *grad) {
  return grad->references == 1 && grad->storage->references == 1 && hm_is_contiguous(grad);
}

static void accumulate(hm_node *node, hm_tensor *grad) {
  if (node->grad) grad = HM_OP("add", .in = {node->grad, grad});
  else if (grad && !node->op && !is_exclusive(grad))
    grad = HM_OP("cast", .in = {grad}, .attr = {HM_F32});
  if (!grad) return;
  hm_tensor_release(node->grad);
  node->grad = hm_tensor_retain(grad);
}

static hm_tensor *unchanged(hm_snapshot snapshot) {
  if (snapshot.tensor && snapshot.tensor->storage &&
      snapshot.tensor->storage->version != snapshot.version)
    hm_record_error("a tensor of shape %s was changed in place after this op used it",
                    HM_SHAPE(snapshot.tensor));
  return snapshot.tensor;
}

static void run_backward_kernel(hm_call *call) {
  call->grad = hm_contiguous(call->grad, HM_F32);
  for (int i = 0; i < call->inputs; i++)
    if (call->needs[i]) call->grad_in[i] = hm_temporary(hm_tensor_empty(call->in[i]));
  if (!hm_failed())
    hm_backend_of(call->device)->launch(hm_kernel_of(call->op, call->device)->backward, call);
}

static void pass_through(hm_node *node) {
  hm_call call = {.op = node->op,
                  .device = node->grad->device,
                  .inputs = node->inputs,
                  .out = unchanged(node->out),
                  .bf16 = node->bf16,
                  .saved = node->saved,
                  .grad = node->grad};
  memcpy(call.attr, node->attr, sizeof call.attr);
  for (int i = 0; i < node->inputs; i++) {
    call.in[i] = unchanged(node->in[i].value);
    call.needs[i] = node->in[i].parent;
  }
  if (node->op->gradient) node->op->gradient(&call);
  else run_backward_kernel(&call);
  for (int i = 0; i < node->inputs && !hm_failed(); i++)
    if (call.needs[i] && call.in[i])
      accumulate(node->in[i].parent, sum_to_shape(call.grad_in[i], call.in[i]));
}

static void walk(hm_node *root, hm_tensor *grad) {
  size_t count;
  hm_node **nodes = list_nodes(root, &count);
  if (!nodes) return;
  for (size_t i = 0; i < count; i++)
    if (nodes[i]->spent)
      hm_record_error("an earlier backward pass freed this history; add the losses and call "
                      "backward once, or :detach() what they share");
  if (!hm_failed()) accumulate(root, grad);
  for (size_t i = 0; i < count; i++) {
    hm_node *node = nodes[i];
    if (!hm_failed()) {
      size_t scope = hm_scope_open();
      pass_through(node);
      hm_scope_close(scope);
      hm_node_spend(node);
      if (hm_failed()) hm_prefix_error(node->op->name);
    }
    hm_tensor_release(node->grad);
    node->grad = NULL;
  }
  free(nodes);
}

static hm_tensor *starting_gradient(const hm_tensor *root, hm_tensor *grad) {
  if (!root->node) hm_record_error("this tensor does not depend on any that requires a gradient");
  if (!grad && hm_count(root) != 1)
    hm_record_error("needs one number, got shape %s; take a :mean() or :sum()", HM_SHAPE(root));
  if (grad && !hm_same_shape(grad, root))
    hm_record_error("the gradient has shape %s, not %s", HM_SHAPE(grad), HM_SHAPE(root));
  if (hm_failed()) return NULL;
  if (!grad && root->dims == 0) return hm_temporary(hm_tensor_constant(root->device, HM_F32, 1));
  if (grad && grad->device != root->device)
    grad = hm_temporary(hm_tensor_copy_to(grad, root->device));
  if (hm_failed()) return NULL;
  hm_tensor *start = grad ? hm_temporary(hm_tensor_alias(grad)) : hm_full(root, 1);
  return HM_OP("cast", .in = {start}, .attr = {HM_F32});
}

bool hm_backward(hm_tensor *root, hm_tensor *grad) {
  hm_clear_error();
  bool was_enabled = hm_set_grad(false);
  size_t scope = hm_scope_open();
  hm_tensor *start = starting_gradient(root, grad);
  if (start && root->node && root->node->op) walk(root->node, start);
  else if (start && root->node) accumulate(root->node, start);
  hm_scope_close(scope);
  hm_set_grad(was_enabled);
  if (hm_failed()) hm_prefix_error("backward");
  return !hm_failed();
}
