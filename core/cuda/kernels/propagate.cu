/* Label propagation: conjugate gradients on all the classes at once. The host asks every few
 * iterations whether any column is still open. */
#include <algorithm>
#include <vector>

#include "cuda/kernels/matrix.cuh"
#include "cuda/sort.cuh"

struct edge {
  int32_t to;
  float weight;
};

/* W = G + G^T as two lists a row: its k edges out, and the edges in. */
struct graph {
  int64_t rows, k;
  edge *out, *in;
  int32_t *in_start; /* [rows + 1] */
  float *scale;      /* degree^-1/2 */

  template <class Use> __device__ void for_edges(int64_t row, Use use) const {
    for (int64_t e = row * k; e < (row + 1) * k; e++) use(out[e]);
    for (int64_t e = in_start[row]; e < in_start[row + 1]; e++) use(in[e]);
  }
};

static graph connect(const hm_call *call) {
  int64_t rows = call->out->size[0], k = call->in[2]->size[1];
  graph g = {rows,
             k,
             scratch<edge>(call, rows * k),
             scratch<edge>(call, rows * k),
             scratch<int32_t>(call, rows + 1),
             scratch<float>(call, rows)};
  matrix z = matrix_of(call->in[1]);
  indices neighbours = INDICES("neighbour", call, call->in[2], rows);
  float power = (float)call->attr[1];
  sorted order = sort_by(call, rows * k, rows, [=] __device__(int64_t e) {
    int64_t row = quotient(e, k), to = neighbours[e] < 0 ? row : neighbours[e];
    float similarity = 0;
    for (int64_t column = 0; to != row && column < z.width; column += OCTET) {
      octet a = z.load(row, column), b = z.load(to, column);
      EACH_OF_OCTET(j) similarity += a[j] * b[j];
    }
    g.out[e] = {(int32_t)to, power == 1 ? hm_relu(similarity) : powf(hm_relu(similarity), power)};
    return (uint64_t)to;
  });
  for_each(hm_max(rows * k, rows + 1), [=] __device__(int64_t i) {
    if (i <= rows) g.in_start[i] = (int32_t)order.find(i);
    if (i < rows * k)
      g.in[i] = {(int32_t)quotient(order.origins[i], k), g.out[order.origins[i]].weight};
  });
  for_each(rows, [=] __device__(int64_t row) {
    float degree = 0;
    g.for_edges(row, [&](edge e) { degree += e.weight; });
    g.scale[row] = degree > 0 ? 1 / sqrtf(degree) : 0;
  });
  return g;
}

/* The rows of `of_column`. A column that has converged has a stride and a turn of 0. */
enum { GOAL, NOW, STRIDE, TURN, OPEN, SCALARS };

struct solver {
  graph g;
  matrix solution, residual, direction, scaled, image; /* [rows, padded classes] */
  matrix of_column;
};

/* finish(column, a . b) */
template <class Finish>
static bool column_dots(const hm_call *call, matrix a, matrix b, Finish finish) {
  auto add = [=] __device__(column_walk walk, octet * sums) {
    for (int64_t row = walk.first; row < a.rows; row += walk.step) {
      octet x = a.load(row, walk.column), y = b.load(row, walk.column);
      EACH_OF_OCTET(j) sums[0][j] += x[j] * y[j];
    }
  };
  return sum_columns<1>(call, a.rows, a.width, add, finish);
}

static bool measure_residual(const hm_call *call, solver s, bool at_start) {
  float tolerance = (float)call->attr[2];
  return column_dots(call, s.residual, s.residual, [=] __device__(int64_t c, const float *squares) {
    if (at_start) s.of_column.set(GOAL, c, tolerance * tolerance * *squares);
    bool open = *squares > s.of_column.get(GOAL, c);
    s.of_column.set(TURN, c, open && !at_start ? *squares / s.of_column.get(NOW, c) : 0);
    s.of_column.set(NOW, c, *squares);
    s.of_column.set(OPEN, c, open);
  });
}

static bool iterate(const hm_call *call, solver s) {
  int64_t rows = s.g.rows, width = s.solution.width;
  float mu = (float)call->attr[0];
  for_octets(rows, width, [=] __device__(int64_t row, int64_t column) {
    octet d = s.direction.load(row, column), r = s.residual.load(row, column);
    octet turn = s.of_column.load(TURN, column);
    EACH_OF_OCTET(j) d[j] = r[j] + turn[j] * d[j], r[j] = d[j] * s.g.scale[row];
    s.direction.store(row, column, d);
    s.scaled.store(row, column, r);
  });
  /* image = (I - mu D^-1/2 W D^-1/2) direction */
  for_octets(rows, width, [=] __device__(int64_t row, int64_t column) {
    octet spread = {}, d = s.direction.load(row, column);
    s.g.for_edges(row, [&](edge e) {
      octet x = s.scaled.load(e.to, column);
      EACH_OF_OCTET(j) spread[j] += e.weight * x[j];
    });
    EACH_OF_OCTET(j) d[j] -= mu * s.g.scale[row] * spread[j];
    s.image.store(row, column, d);
  });
  column_dots(call, s.direction, s.image, [=] __device__(int64_t c, const float *curvature) {
    s.of_column.set(STRIDE, c, s.of_column.get(OPEN, c) ? s.of_column.get(NOW, c) / *curvature : 0);
  });
  for_octets(rows, width, [=] __device__(int64_t row, int64_t column) {
    octet x = s.solution.load(row, column), d = s.direction.load(row, column);
    octet r = s.residual.load(row, column), image = s.image.load(row, column);
    octet stride = s.of_column.load(STRIDE, column);
    EACH_OF_OCTET(j) x[j] += stride[j] * d[j], r[j] -= stride[j] * image[j];
    s.solution.store(row, column, x);
    s.residual.store(row, column, r);
  });
  return measure_residual(call, s, false);
}

static bool any_open(const solver &s) {
  std::vector<float> open(s.of_column.width);
  return download(open.data(), (float *)s.of_column.data + OPEN * open.size(),
                  open.size() * sizeof(float)) &&
         std::count(open.begin(), open.end(), 1.0F) > 0;
}

static bool check_finite(const hm_tensor *tensor, objection unfit) {
  const float *x = floats(tensor);
  return for_each(hm_count(tensor), [=] __device__(int64_t i) {
    if (!isfinite(x[i])) unfit.raise(x[i]);
  });
}

static bool propagate(hm_call *call) {
  const int64_t between_questions = 4;
  int64_t rows = call->out->size[0], width = round_up(call->out->size[1], OCTET);
  check_finite(call->in[0], objection(call, "'seeds' holds %g"));
  check_finite(call->in[1], objection(call, "'z' holds %g"));
  solver s = {connect(call)};
  for (matrix *x : {&s.solution, &s.residual, &s.direction, &s.scaled, &s.image})
    *x = scratch_matrix(call, rows, width);
  s.of_column = scratch_matrix(call, SCALARS, width);
  matrix seeds = matrix_of(call->in[0]);
  for_octets(rows, width, [=] __device__(int64_t row, int64_t column) {
    s.residual.store(row, column, seeds.load(row, column));
    s.solution.store(row, column, {});
    s.direction.store(row, column, {});
  });
  bool going = measure_residual(call, s, true);
  for (int64_t i = 0; going && i < (int64_t)call->attr[3]; i++) {
    size_t scope = hm_scope_open();
    going = (i % between_questions != 0 || any_open(s)) && iterate(call, s);
    hm_scope_close(scope);
  }
  return convert(matrix_of(call->out), s.solution);
}

const hm_kernel propagate_kernels[] = {{"propagate", propagate}, {}};
