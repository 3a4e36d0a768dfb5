/* The loops over the nodes of a chunk. */
#include "cpu/kernels/graph_nodes.h"

HM_INLINE int64_t first_arc(const mixer *m, int64_t node) {
  return m->mixing == HM_MIX_NONE ? 0 : m->offsets[node] - 1;
}

void hm_mixer_set_scales(const mixer *m) {
  const int32_t *offsets = m->offsets;
  float *restrict scale = m->scale;
  if (m->mixing == HM_MIX_SYMMETRIC)
    for (int64_t i = 0; i < m->nodes; i++)
      scale[i] = 1 / sqrtf((float)(offsets[i + 1] - offsets[i]) + 1);
  else
    for (int64_t i = 0; i < m->nodes; i++) scale[i] = 1;
}

/* Part of each row of a matrix: `vectors` (a constant) vectors from `column`. */
typedef struct {
  int64_t width, column;
  int vectors;
} part;

/* Runs `call` on each `p` that makes up a row. The last may end inside its one vector. */
#define EACH_PART(width, call)                                                                     \
  do {                                                                                             \
    part p = {width, 0, HELD};                                                                     \
    for (; p.column + (int64_t)HELD * LANES <= (width); p.column += (int64_t)HELD * LANES) (call); \
    for (p.vectors = 2; p.column + 2L * LANES <= (width); p.column += 2L * LANES) (call);          \
    for (p.vectors = 1; p.column < (width); p.column += LANES) (call);                             \
  } while (0)

HM_INLINE bool is_short(part p) { return p.vectors == 1 && p.column + LANES > p.width; }

HM_INLINE vec load(part p, const float *matrix, int64_t row, int v) {
  const float *from = matrix + row * p.width + p.column;
  if (!is_short(p)) return ((const loose_vec *)from)[v];
  vec values = {0};
  EACH_LANE if (lane < (int)(p.width - p.column)) values[lane] = from[lane];
  return values;
}

HM_INLINE void add_into(part p, float *matrix, int64_t row, int v, vec values) {
  float *to = matrix + row * p.width + p.column;
  if (is_short(p))
    for (int lane = 0; lane < p.width - p.column; lane++) to[lane] += values[lane];
  else ((loose_vec *)to)[v] += values;
}

/* Returns the sum of the node's row of M. */
HM_INLINE float gather_part(const mixer *m, int64_t node, float *to, const float *x,
                            const float *mean, part p) {
  const float scale = m->scale[node];
  float total = scale * scale;
  int64_t row = row_of(m, node);
  vec sums[HELD];
  UNROLLED for (int v = 0; v < p.vectors; v++) sums[v] = load(p, x, row, v) * total;
  for (int64_t arc = first_arc(m, node), end = first_arc(m, node + 1); arc < end; arc++) {
    int64_t other = m->neighbours[arc] - 1;
    float weight = scale * m->scale[other];
    row = row_of(m, other);
    total += weight;
    UNROLLED for (int v = 0; v < p.vectors; v++) sums[v] += load(p, x, row, v) * weight;
  }
  UNROLLED for (int v = 0; v < p.vectors; v++)((vec *)(to + p.column))[v] =
      mean ? sums[v] - load(p, mean, 0, v) * total : sums[v];
  return total;
}

static void pad_rows(chunk c, int64_t width) {
  int64_t rows = c.last - c.first, stride = stride_for(width);
  memset(c.values + rows * stride, 0, rows % 2 * stride * sizeof(float));
}

void hm_nodes_gather(const mixer *m, chunk c, const float *x, const float *mean, int64_t width) {
  const mixer local = *m;
  float *to = c.values;
  for (int64_t node = c.first; node < c.last; node++, to += stride_for(width))
    EACH_PART(width, local.total[node] = gather_part(&local, node, to, x, mean, p));
  pad_rows(c, width);
}

HM_INLINE void scatter_part(const mixer *m, int64_t node, const float *from, float *dx, part p) {
  const float scale = m->scale[node];
  int64_t row = row_of(m, node);
  vec d[HELD];
  UNROLLED for (int v = 0; v < p.vectors; v++) {
    d[v] = ((const vec *)(from + p.column))[v] * scale;
    add_into(p, dx, row, v, d[v] * scale);
  }
  for (int64_t arc = first_arc(m, node), end = first_arc(m, node + 1); arc < end; arc++) {
    int64_t other = m->neighbours[arc] - 1;
    float weight = m->scale[other];
    row = row_of(m, other);
    UNROLLED for (int v = 0; v < p.vectors; v++) add_into(p, dx, row, v, d[v] * weight);
  }
}

void hm_nodes_scatter(const mixer *m, chunk c, float *dx, int64_t width) {
  const mixer local = *m;
  const float *from = c.values;
  for (int64_t node = c.first; node < c.last; node++, from += stride_for(width))
    EACH_PART(width, scatter_part(&local, node, from, dx, p));
}

/* Runs the next statement for each vector `v` of a row that `word` of its mask covers. */
#define EACH_VECTOR(word, width)                                                                   \
  UNROLLED for (int64_t bit = 0, v = (word) * (WORD / LANES); bit < WORD;                          \
                bit += LANES,                                                                      \
                v++) if (bit % WIDTH_UNIT == 0 && (word)*WORD + bit >= (width)) break;             \
  else

void hm_nodes_activate(const mixer *m, chunk c, const float *biases, const float *skip, float *y) {
  const mixer local = *m;
  m = &local;
  const int64_t out = m->out, stride = stride_for(out), words = words_for(out);
  const vec *early = (const vec *)(biases + EARLY * stride);
  const vec *late = (const vec *)(biases + LATE * stride);
  for (int64_t node = c.first; node < c.last; node++) {
    const vec *mixed = (const vec *)(c.values + (node - c.first) * stride);
    const loose_vec *added = skip ? (const loose_vec *)(skip + row_of(m, node) * out) : NULL;
    const float total = m->total[node];
    vec *result = (vec *)(y + node * out);
    for (int64_t word = 0; word < words; word++) {
      uint64_t active = 0;
      EACH_VECTOR(word, out) {
        vec z = mixed[v] + early[v] * total + late[v];
        active |= (uint64_t)lanes_above(z, splat(0)) << bit;
        z = vec_max(splat(0), z); /* NaN passes */
        result[v] = added ? z + added[v] : z;
      }
      m->active[node * words + word] = active;
    }
  }
}

/* The lanes whose bits are set, from bit `first`, a constant; 0 in the others. */
HM_INLINE vec where_set(uint64_t bits, int64_t first, vec values) {
#ifdef __AVX512F__
  return _mm512_maskz_mov_ps((__mmask16)(bits >> first), values);
#else
  ivec lanes;
  for (int lane = 0; lane < LANES; lane++) lanes[lane] = (int32_t)(1U << (first % 32 + lane));
  return (vec)(((lanes & (int32_t)(bits >> first / 32 * 32)) == lanes) & (ivec)values);
#endif
}

void hm_nodes_mask(const mixer *m, chunk c, const float *dy, float *biases, uint64_t *live) {
  const int64_t out = m->out, stride = stride_for(out), words = words_for(out);
  const uint64_t *active = m->active;
  const float *totals = m->total;
  vec *early = (vec *)(biases + EARLY * stride), *late = (vec *)(biases + LATE * stride);
  for (int64_t node = c.first; node < c.last; node++) {
    const loose_vec *from = (const loose_vec *)(dy + node * out);
    const float total = totals[node];
    vec *to = (vec *)(c.values + (node - c.first) * stride);
    for (int64_t word = 0; word < words; word++) {
      const uint64_t bits = active[node * words + word];
      ivec used = {0};
      EACH_VECTOR(word, out) {
        vec d = to[v] = where_set(bits, bit, from[v]);
        used |= (ivec)d;
        early[v] += d * total;
        late[v] += d;
      }
      /* A graph that the loss leaves out has no gradient in the last layer. */
      uint64_t any = lanes_above((vec)(((used & INT32_MAX) != 0) & (ivec)splat(1)), splat(0)) != 0;
      if (live) live[node * words + word] = bits & -any;
    }
  }
  pad_rows(c, out);
}
