/* The tape: one node for each recorded op, and one for each leaf that requires a gradient. */
#pragma once
#include "tensor/op.h"

/* A tensor as backward needs it: its shape, and its elements if the op saves them. */
typedef struct {
  hm_tensor *tensor;
  uint64_t version;
} hm_snapshot;

struct hm_node {
  int references;
  uint64_t position; /* on the tape; a node comes after its parents */
  const hm_op *op;   /* NULL for a leaf */
  bool spent;        /* backward has passed through, and the snapshots are gone */
  bool queued;
  bool bf16;
  hm_node *next; /* links a work list, so that no walk recurses */
  hm_tensor *grad;
  double attr[HM_MAX_ATTRS];
  hm_snapshot out;
  hm_tensor *saved;
  int inputs;
  struct {
    hm_node *parent;
    hm_snapshot value;
  } in[];
};

bool hm_grad_enabled(void);
/* Makes call->out the result of a new node. */
bool hm_record(const hm_call *call, hm_node *const *parents);
void hm_node_release(hm_node *node);
/* Drops what the node kept for backward. */
void hm_node_spend(hm_node *node);
