/* The public interface of the halfmoon engine. The Lua FFI declarations are derived from this file.
 *
 * Errors: a function that can fail returns false or NULL and leaves a message for hm_error().
 * Ownership: results are references that the caller releases; arguments and `_get_` results are
 * borrowed. Dimensions, indices and classes count from 1, and label 0 means "none".
 * Call the engine from one thread at a time; it runs its own workers. */
#ifndef HALFMOON_H
#define HALFMOON_H

#ifndef HM_FFI
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#pragma GCC visibility push(default)
#endif
#ifdef __cplusplus
extern "C" {
#endif

enum { HM_MAX_DIMS = 6, HM_MAX_INPUTS = 16, HM_MAX_ATTRS = 10, HM_MAX_COMPONENTS = 8 };

typedef enum { HM_F32, HM_BF16, HM_I32, HM_U8, HM_DTYPES } hm_dtype;
typedef enum { HM_CPU, HM_CUDA, HM_DEVICES } hm_device;

const char *hm_version(void);
const char *hm_error(void);
/* Seconds on a clock that never goes back. */
double hm_seconds(void);

/* ---- Devices and settings ---- */

bool hm_device_available(hm_device device);
/* The hardware path in use, such as "avx512-bf16". */
const char *hm_device_describe(hm_device device);
bool hm_device_prefers_bf16(hm_device device);
/* The bytes that it has in all. */
double hm_device_memory(hm_device device);
bool hm_device_synchronise(hm_device device);

/* Results do not depend on the number of threads. 0 asks for one per core. */
void hm_set_threads(int threads);
int hm_threads(void);
/* Each of these returns the previous setting. */
bool hm_set_bf16(bool enabled);   /* layers may round the operands of their products to bf16 */
bool hm_set_grad(bool enabled);   /* ops record history */
bool hm_set_fusion(bool enabled); /* when off, fused ops run in their composed form */

/* Bytes in live tensors, over all devices. */
double hm_memory_used(void);
/* An allocation on the host that would pass the limit fails. Returns the previous limit, which
 * starts as the machine's memory. */
double hm_set_memory_limit(double bytes);

/* ---- Tensors ---- */

typedef struct hm_tensor hm_tensor;

/* Filled with zeros. */
hm_tensor *hm_tensor_new(hm_device device, hm_dtype dtype, int dims, const int64_t *size);
hm_tensor *hm_tensor_scalar(hm_device device, hm_dtype dtype, double value);
/* Not filled, for an op that writes every element. */
hm_tensor *hm_tensor_unfilled(hm_device device, hm_dtype dtype, int dims, const int64_t *size);
/* A scalar that must never be written to, since a GPU keeps recent ones to save a launch. */
hm_tensor *hm_tensor_constant(hm_device device, hm_dtype dtype, double value);
hm_tensor *hm_tensor_retain(hm_tensor *tensor);
void hm_tensor_release(hm_tensor *tensor);

hm_device hm_tensor_device(const hm_tensor *tensor);
hm_dtype hm_tensor_dtype(const hm_tensor *tensor);
int hm_tensor_dims(const hm_tensor *tensor);
const int64_t *hm_tensor_get_size(const hm_tensor *tensor);
int64_t hm_tensor_count(const hm_tensor *tensor);

/* Copy every element, in row-major order, to or from the host. */
bool hm_tensor_read(hm_tensor *tensor, double *values);
bool hm_tensor_write(hm_tensor *tensor, const double *values);
/* A copy on `device`, without history. */
hm_tensor *hm_tensor_copy_to(hm_tensor *tensor, hm_device device);
/* SHA-256 of the elements of `count` tensors, as 64 hex digits and a NUL. */
bool hm_tensor_digest(hm_tensor *const *tensors, int count, char *hex);

/* ---- Ops ---- */

typedef struct hm_op hm_op;

/* Inputs and attributes in the order of the op's signature. An optional input may be NULL.
 * A shape attribute takes one slot for the number of dimensions, then one for each size. */
typedef struct {
  hm_tensor *in[HM_MAX_INPUTS];
  double attr[HM_MAX_ATTRS];
} hm_arguments;

/* `index` counts from 1; NULL past the last op. */
const hm_op *hm_op_at(int index);
const hm_op *hm_op_find(const char *name);
const char *hm_op_get_name(const hm_op *op);
/* Signatures such as "x:f weight:f bias:f?" and "dim:d=-1"; core/tensor/op.h has the letters. */
const char *hm_op_get_inputs(const hm_op *op);
const char *hm_op_get_attrs(const hm_op *op);
bool hm_op_is_fused(const hm_op *op);
bool hm_op_is_differentiable(const hm_op *op);
bool hm_op_runs_on(const hm_op *op, hm_device device);

hm_tensor *hm_apply(const hm_op *op, const hm_arguments *arguments);
/* Leaves the result in the first input. Records no history. */
bool hm_apply_inplace(const hm_op *op, const hm_arguments *arguments);

/* The key of the random stream for one purpose under one seed: a whole number below 2^53. */
double hm_random_key(double seed, const char *purpose);

/* ---- Autograd ---- */

/* Shares the elements and drops the history. */
hm_tensor *hm_tensor_detach(hm_tensor *tensor);
bool hm_tensor_set_requires_grad(hm_tensor *tensor, bool required);
bool hm_tensor_requires_grad(const hm_tensor *tensor);
bool hm_tensor_has_history(const hm_tensor *tensor);
/* NULL until a backward pass reaches the tensor. */
hm_tensor *hm_tensor_get_grad(const hm_tensor *tensor);
void hm_tensor_clear_grad(hm_tensor *tensor);
/* Adds d(root)/d(leaf) to every leaf's gradient and frees the history it walked.
 * `grad` has root's shape, or is NULL for a root of one element. */
bool hm_backward(hm_tensor *root, hm_tensor *grad);

/* ---- Statistics, in double on the host ---- */

typedef struct {
  int components;
  double weight[HM_MAX_COMPONENTS], mean[HM_MAX_COMPONENTS], variance[HM_MAX_COMPONENTS];
  double log_likelihood; /* mean over samples, before the last M step */
} hm_mixture;

/* Lloyd's algorithm in one dimension from the given means; sets weights and variances too.
 * A cluster left empty has weight 0. */
bool hm_mixture_kmeans(hm_mixture *mixture, const double *x, int64_t n, double variance_floor);
/* Expectation-maximisation from the given parameters, until the mean log-likelihood gains less than
 * `tolerance`. `variance_floor` is added to every variance. */
bool hm_mixture_fit(hm_mixture *mixture, const double *x, int64_t n, double variance_floor,
                    int iterations, double tolerance);
/* Clusters in one dimension. `label` receives each value's cluster, counted from 1 by rising mean.
 * DBSCAN's noise is 0, and a point counts itself among its `min_samples` neighbours. */
bool hm_cluster_ward(const double *x, int64_t n, int clusters, double *label);
bool hm_cluster_dbscan(const double *x, int64_t n, double eps, int min_samples, double *label);
/* Area under the ROC curve; a tied pair counts one half. `positive` holds 0 or 1. */
bool hm_auroc(const double *score, const double *positive, int64_t n, double *area);
/* The Gaussian kernel density of x [n] at each of `points` places. */
bool hm_kde(const double *x, int64_t n, double bandwidth, const double *grid, int64_t points,
            double *density);

typedef struct {
  double perplexity; /* from 1 to below n */
  int iterations;
  double divergence; /* receives KL(P || Q) of the result */
} hm_tsne_fit;

/* Exact t-SNE of x [n, width]. y [n, 2] holds the start, and receives the result. */
bool hm_tsne(hm_tsne_fit *fit, const double *x, int64_t n, int64_t width, double *y);

/* ---- Tables ---- */

typedef struct hm_table hm_table;
typedef enum { HM_AUTO, HM_YES, HM_NO } hm_choice;

/* Zero in any field means "work it out from the file". */
typedef struct {
  const char *encoding; /* an iconv name; otherwise UTF-8, or what a byte-order mark says */
  char separator;
  char decimal;
  hm_choice header;
  hm_choice day_first;            /* in dates such as 01/02/2024 */
  hm_choice match_case;           /* whether "a" and "A" are different categories */
  bool prose;                     /* cells may be running text, and the file may be JSON */
  bool sample;                    /* read only the first rows */
  const struct hm_bundle *bundle; /* if set, the paths are names in it */
} hm_table_format;

/* CSV or ARFF, plain or gzipped. The rows of several files follow one another. */
hm_table *hm_table_read(const char *const *paths, int count, const hm_table_format *format);
void hm_table_release(hm_table *table);
int hm_table_rows(const hm_table *table);
/* How many of them come from one of the files. */
int hm_table_file_rows(const hm_table *table, int file);
int hm_table_columns(const hm_table *table);
const char *hm_table_get_name(const hm_table *table, int column);
/* A cell as it was written, without its outer blanks; NULL outside the table. */
const char *hm_table_get_cell(const hm_table *table, int row, int column);
/* What the reader skipped or assumed, a line each. */
const char *hm_table_get_notes(const hm_table *table);
/* SHA-256 of the unpacked bytes of all the files, in hex. */
const char *hm_table_get_digest(const hm_table *table);

typedef enum {
  HM_COLUMN_AUTO,
  HM_COLUMN_NUMERIC,
  HM_COLUMN_CATEGORICAL,
  HM_COLUMN_SKIPPED
} hm_column_kind;

/* Turns text into values, once. `kinds` has one entry a column; HM_COLUMN_AUTO is replaced. */
bool hm_table_parse(hm_table *table, hm_column_kind *kinds);
int hm_table_levels(const hm_table *table, int column);
const char *hm_table_get_level(const hm_table *table, int column, int level);
/* [N]: the numbers (NaN if missing) as f32, or the levels (0 if missing) as i32. */
hm_tensor *hm_table_column(const hm_table *table, int column);

typedef struct {
  hm_tensor *numbers; /* [N, n] f32, standardised; 0 where missing */
  hm_tensor *missing; /* [N, n] f32, 1 where missing; NULL if no training cell is */
  hm_tensor *codes;   /* [N, c] i32, rows of one embedding table */
  int vocabulary;     /* rows that table needs */
} hm_table_features;

typedef struct {
  int label;      /* the column to leave out */
  double clip;    /* standardised values stop at +-clip */
  int min_count;  /* rarer levels share a code */
  int max_levels; /* and so do those beyond the commonest max_levels of a column */
} hm_table_encoding;

/* Encodes every row with statistics taken from the rows listed in `training` alone. */
bool hm_table_encode(const hm_table *table, hm_tensor *training, const hm_table_encoding *encoding,
                     hm_table_features *features);

/* ---- Files ---- */

/* Writes beside `path` and renames into place. */
bool hm_file_write(const char *path, const char *bytes, size_t size);
/* SHA-256, as 64 hex digits and a NUL. */
bool hm_digest(const char *bytes, size_t size, char *hex);
bool hm_file_digest(const char *path, char *hex);

/* ---- Safetensors files ---- */

typedef struct hm_archive hm_archive;

/* Writes beside `path` and renames into place. `note` is kept in the file's metadata. */
bool hm_archive_write(const char *path, const char *const *names, hm_tensor *const *tensors,
                      int count, const char *note);
hm_archive *hm_archive_read(const char *path);
void hm_archive_release(hm_archive *archive);
int hm_archive_count(const hm_archive *archive);
const char *hm_archive_get_name(const hm_archive *archive, int index);
hm_tensor *hm_archive_get_tensor(const hm_archive *archive, int index);
/* NULL if the file has none. */
const char *hm_archive_get_note(const hm_archive *archive);

#include "halfmoon_bundle.h"
/* These need bundles. */
#include "halfmoon_audio.h"
#include "halfmoon_graph.h"
#include "halfmoon_image.h"
#include "halfmoon_text.h"

#ifdef __cplusplus
}
#endif
#ifndef HM_FFI
#pragma GCC visibility pop
#endif
#endif
