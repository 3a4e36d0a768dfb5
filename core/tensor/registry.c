/* The op table, gathered from its families, and each device's kernel for each op. */
#include <assert.h>
#include <string.h>

#include "tensor/backend.h"
#include "tensor/ops/families.h"

enum { SLOTS = 512 };

typedef struct {
  hm_op op; /* first, so that an op's address is its entry's */
  hm_signature signature;
  const hm_kernel *kernel[HM_DEVICES];
} entry;

static entry entries[SLOTS / 2];
static int entry_count;
static entry *by_name[SLOTS]; /* open addressing */

static entry **slot_of(const char *name) {
  unsigned hash = 0;
  for (const char *c = name; *c; c++) hash = hash * 31 + (unsigned char)*c;
  while (by_name[hash % SLOTS] && strcmp(by_name[hash % SLOTS]->op.name, name) != 0) hash++;
  return &by_name[hash % SLOTS];
}

static void parse_signature(const hm_op *op, hm_signature *signature) {
  int i = 0;
  for (const char *c = strchr(op->inputs, ':'); c; c = strchr(c + 1, ':')) {
    signature->input_kind[i] = c[1];
    signature->optional[i++] = c[2] == '?';
    for (; c[2] == '*' && i < HM_MAX_INPUTS; i++) {
      signature->input_kind[i] = c[1];
      signature->optional[i] = true;
    }
  }
  i = 0;
  for (const char *c = strchr(op->attrs, ':'); c; c = strchr(c + 1, ':'))
    signature->attr_kind[i++] = c[1];
}

void hm_attach_kernels(hm_device device, const hm_backend *backend) {
  for (const hm_kernel *const *table = backend->kernels; *table; table++)
    for (const hm_kernel *kernel = *table; kernel->op; kernel++) {
      entry *found = *slot_of(kernel->op);
      assert(found);
      found->kernel[device] = kernel;
    }
}

__attribute__((constructor)) static void gather_ops(void) {
  const hm_op *families[] = {
      hm_view_ops,   hm_copy_ops,      hm_elementwise_ops, hm_reduce_ops,      hm_index_ops,
      hm_random_ops, hm_linear_ops,    hm_norm_ops,        hm_column_ops,      hm_attention_ops,
      hm_loss_ops,   hm_optimiser_ops, hm_graph_ops,       hm_convolution_ops, hm_batch_norm_ops,
      hm_sparse_ops, hm_augment_ops};
  for (size_t f = 0; f < sizeof families / sizeof(hm_op *); f++)
    for (const hm_op *op = families[f]; op->name; op++) {
      assert(entry_count < SLOTS / 2);
      entry *added = &entries[entry_count++];
      added->op = *op;
      parse_signature(op, &added->signature);
      *slot_of(op->name) = added;
    }
  hm_attach_kernels(HM_CPU, hm_cpu_backend());
}

const hm_op *hm_op_at(int index) {
  return index >= 1 && index <= entry_count ? &entries[index - 1].op : NULL;
}

const hm_op *hm_op_find(const char *name) { return (const hm_op *)*slot_of(name); }
const char *hm_op_get_name(const hm_op *op) { return op->name; }
const char *hm_op_get_inputs(const hm_op *op) { return op->inputs; }
const char *hm_op_get_attrs(const hm_op *op) { return op->attrs; }
bool hm_op_is_fused(const hm_op *op) { return op->composed; }
bool hm_op_is_differentiable(const hm_op *op) { return op->gradient || op->composed; }
const hm_signature *hm_signature_of(const hm_op *op) { return &((const entry *)op)->signature; }

const hm_kernel *hm_kernel_of(const hm_op *op, hm_device device) {
  return ((const entry *)op)->kernel[device];
}

bool hm_op_runs_on(const hm_op *op, hm_device device) {
  return hm_device_available(device) &&
         (op->flags & HM_VIEW || op->composed || hm_kernel_of(op, device));
}
