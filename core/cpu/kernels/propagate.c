/* Label propagation: the normalised neighbour graph in compressed rows, and conjugate gradients on
 * four columns at a time. */
#include "cpu/kernels/kernels.h"

typedef float quad __attribute__((vector_size(16)));
typedef double wide_quad[4];

typedef struct {
  int32_t to;
  float weight;
} edge;

/* W = G + G^T as two lists a row: its k edges out, and the edges in. */
typedef struct {
  const hm_call *call;
  int64_t rows, k;
  edge *out, *in;
  int64_t *in_start; /* [rows + 1] */
  float *scale;      /* degree^-1/2 */
  quad *solution, *residual, *direction, *scaled, *image;
} graph;

static void weigh_edges(const void *context, hm_range range) {
  const graph *g = context;
  const float *z = hm_data(g->call->in[1]), power = (float)g->call->attr[1];
  const int32_t *neighbours = hm_data(g->call->in[2]);
  int64_t width = g->call->in[1]->size[1];
  for (int64_t row = range.first; row < range.last; row++)
    for (int64_t e = row * g->k; e < (row + 1) * g->k; e++) {
      int32_t to = neighbours[e] - 1;
      float similarity = to == row ? 0 : hm_relu(dot(z + row * width, z + to * width, width));
      g->out[e] = (edge){to, power == 1 ? similarity : powf(similarity, power)};
    }
}

static void connect(graph *g) {
  double row_ns = 5 * (double)g->k;
  hm_parallel(g->rows, hm_grain(row_ns), row_ns, weigh_edges, g);
  int64_t edges = g->rows * g->k;
  /* A counting sort by target: in_start holds each row's end, and falls to its start. */
  memset(g->in_start, 0, (g->rows + 1) * sizeof(int64_t));
  memset(g->scale, 0, g->rows * sizeof(float));
  for (int64_t e = 0; e < edges; e++) g->in_start[g->out[e].to]++;
  for (int64_t row = 0; row < g->rows; row++) g->in_start[row + 1] += g->in_start[row];
  for (int64_t row = 0; row < g->rows; row++)
    for (const edge *e = g->out + row * g->k; e < g->out + (row + 1) * g->k; e++) {
      g->in[--g->in_start[e->to]] = (edge){(int32_t)row, e->weight};
      g->scale[row] += e->weight;
      g->scale[e->to] += e->weight;
    }
  for (int64_t row = 0; row < g->rows; row++)
    g->scale[row] = g->scale[row] > 0 ? 1 / sqrtf(g->scale[row]) : 0;
}

HM_INLINE quad gather_edges(const edge *edges, int64_t count, const quad *x) {
  quad even = {0}, odd = {0};
  for (int64_t e = 0; e + 1 < count; e += 2) {
    even += edges[e].weight * x[edges[e].to];
    odd += edges[e + 1].weight * x[edges[e + 1].to];
  }
  if (count % 2) even += edges[count - 1].weight * x[edges[count - 1].to];
  return even + odd;
}

/* image = (I - mu D^-1/2 W D^-1/2) direction */
static void apply_rows(const void *context, hm_range range) {
  const graph *g = context;
  float mu = (float)g->call->attr[0];
  for (int64_t row = range.first; row < range.last; row++) {
    const int64_t *start = g->in_start + row;
    quad spread = gather_edges(g->out + row * g->k, g->k, g->scaled) +
                  gather_edges(g->in + start[0], start[1] - start[0], g->scaled);
    g->image[row] = g->direction[row] - mu * g->scale[row] * spread;
  }
}

static void column_dots(wide_quad dots, const quad *a, const quad *b, int64_t rows) {
  memset(dots, 0, sizeof(wide_quad));
  for (int64_t row = 0; row < rows; row++)
    for (int c = 0; c < 4; c++) dots[c] += (double)a[row][c] * b[row][c];
}

/* Starts with the right-hand side in `residual`. A column that has converged stands still. */
static void solve(const graph *g) {
  double tolerance = g->call->attr[2], row_ns = 1.5 * (double)g->k + 5;
  wide_quad start, now, next, curvature;
  column_dots(start, g->residual, g->residual, g->rows);
  memcpy(now, start, sizeof now);
  memset(g->solution, 0, g->rows * sizeof(quad));
  memset(g->direction, 0, g->rows * sizeof(quad));
  quad turn = {0}, stride = {0};
  for (int64_t iteration = 0; iteration < (int64_t)g->call->attr[3]; iteration++) {
    bool open[4], any = false;
    for (int c = 0; c < 4; c++) any |= open[c] = now[c] > tolerance * tolerance * start[c];
    if (!any) return;
    for (int64_t row = 0; row < g->rows; row++) {
      g->direction[row] = g->residual[row] + turn * g->direction[row];
      g->scaled[row] = g->scale[row] * g->direction[row];
    }
    hm_parallel(g->rows, hm_grain(row_ns), row_ns, apply_rows, g);
    column_dots(curvature, g->direction, g->image, g->rows);
    for (int c = 0; c < 4; c++) stride[c] = open[c] ? (float)(now[c] / curvature[c]) : 0;
    for (int64_t row = 0; row < g->rows; row++) {
      g->solution[row] += stride * g->direction[row];
      g->residual[row] -= stride * g->image[row];
    }
    column_dots(next, g->residual, g->residual, g->rows);
    for (int c = 0; c < 4; c++) turn[c] = open[c] ? (float)(next[c] / now[c]) : 0;
    memcpy(now, next, sizeof now);
  }
}

static bool all_finite(const char *name, const hm_tensor *x) {
  const float *values = hm_data(x);
  for (int64_t i = 0, n = hm_count(x); i < n; i++)
    if (!isfinite(values[i])) return HM_FAIL("'%s' holds %g", name, values[i]);
  return true;
}

static bool propagate(hm_call *call) {
  int64_t rows = call->out->size[0], classes = call->out->size[1];
  if (!check_indices("neighbour", call->in[2], 1, rows) || !all_finite("seeds", call->in[0]) ||
      !all_finite("z", call->in[1]))
    return false;
  graph g = {call, rows, .k = call->in[2]->size[1]};
  g.out = hm_scratch(call, rows * g.k * sizeof(edge));
  g.in = hm_scratch(call, rows * g.k * sizeof(edge));
  g.in_start = hm_scratch(call, (rows + 1) * sizeof(int64_t));
  g.scale = hm_scratch(call, rows * sizeof(float));
  quad **vectors[] = {&g.solution, &g.residual, &g.direction, &g.scaled, &g.image};
  for (size_t i = 0; i < sizeof vectors / sizeof *vectors; i++)
    *vectors[i] = hm_scratch(call, rows * sizeof(quad));
  if (hm_failed()) return false;
  connect(&g);

  const float *seeds = hm_data(call->in[0]);
  float *out = hm_data(call->out);
  for (int64_t first = 0; first < classes; first += 4) {
    size_t bytes = hm_min(4, classes - first) * sizeof(float);
    memset(g.residual, 0, rows * sizeof(quad));
    for (int64_t row = 0; row < rows; row++)
      memcpy(&g.residual[row], seeds + row * classes + first, bytes);
    solve(&g);
    for (int64_t row = 0; row < rows; row++)
      memcpy(out + row * classes + first, &g.solution[row], bytes);
  }
  return true;
}

const hm_kernel ISA(hm_propagate_kernels)[] = {{"propagate", .forward = propagate}, {0}};
