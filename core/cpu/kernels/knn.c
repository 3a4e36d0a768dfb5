/* Exact nearest neighbours by inner product. Rows are grouped into compact leaves; the rows of one
 * leaf are the lanes of a search that visits the other leaves, near ones first, and skips each
 * whose bounding ball cannot hold a better neighbour. Memory is linear in the number of rows. */
#include <float.h>

#include "cpu/kernels/kernels.h"
#include "cpu/simd.h"
#include "ssl/leaves.h"

enum { QUERIES = TILE_ROWS * LANES };
_Static_assert(HM_LEAF_ROWS % QUERIES == 0 && HM_LEAF_ROWS % TILE_COLUMNS == 0, "whole tiles");

typedef struct {
  const hm_call *call;
  hm_leaves leaves;
  int64_t k, list; /* a list is one spare vector, then k entries rounded up to whole vectors */
  vec *scratch;
  int64_t scratch_each;
} search;

/* The state of QUERIES searches. */
typedef struct {
  const search *job;
  int64_t first; /* position of the first query in leaf order */
  vec *queries;  /* [width][TILE_ROWS] */
  float *scores; /* [QUERIES][list], best first */
  int32_t *found;
  vec square[TILE_ROWS], worst[TILE_ROWS]; /* |q|^2, and the score to beat */
} lanes;

/* A branch-free insertion into a sorted list, from its end. Entry -1 is +infinity. */
static void insert(lanes *l, int query, float score, int32_t position) {
  int64_t start = query * l->job->list + LANES;
  float *scores = l->scores + start;
  int32_t *found = l->found + start;
  for (int64_t at = l->job->list - (int64_t)2 * LANES; at >= 0; at -= LANES) {
    vec own = *(vec *)(scores + at), before = *(loose_vec *)(scores + at - 1);
    ivec stays = own >= score, lands = before >= score;
    *(vec *)(scores + at) =
        (vec)blend(stays, (ivec)own, blend(lands, (ivec)splat(score), (ivec)before));
    *(ivec *)(found + at) =
        blend(stays, *(ivec *)(found + at),
              blend(lands, position + (ivec){0}, *(loose_ivec *)(found + at - 1)));
  }
  l->worst[query / LANES][query % LANES] = scores[l->job->k - 1];
}

HM_INLINE void score_tile(tile scores, const lanes *l, const float *rows) {
  int64_t width = l->job->leaves.width;
  tile sums = {0};
  tile_multiply(sums, TILE_ROWS, l->queries, 1, TILE_ROWS, rows, width, 1, width, false);
  memcpy(scores, sums, sizeof sums);
}

static void visit_leaf(lanes *l, int64_t leaf) {
  const hm_leaves *leaves = &l->job->leaves;
  int64_t last = hm_min((leaf + 1) * HM_LEAF_ROWS, leaves->rows);
  for (int64_t first = leaf * HM_LEAF_ROWS; first < last; first += TILE_COLUMNS) {
    tile scores;
    score_tile(scores, l, leaves->points + first * leaves->width);
    unsigned any = 0;
    UNROLLED for (int j = 0; j < TILE_COLUMNS; j++) {
      UNROLLED for (int i = 0; i < TILE_ROWS; i++) any |= lanes_above(scores[i][j], l->worst[i]);
    }
    for (int j = 0; any && j < TILE_COLUMNS && first + j < last; j++) {
      uint64_t hits = 0;
      UNROLLED for (int i = 0; i < TILE_ROWS; i++) hits |=
          (uint64_t)lanes_above(scores[i][j], l->worst[i]) << i * LANES;
      for (; hits; hits &= hits - 1) {
        int query = __builtin_ctzll(hits);
        if (l->first + query != first + j)
          insert(l, query, scores[query / LANES][j][query % LANES], (int32_t)(first + j));
      }
    }
  }
}

/* q . x = (|q|^2 + |x|^2 - |q - x|^2) / 2, and |q - x| >= |q - centre| - radius.
 * The slack covers rounding in the products. */
static bool may_improve(const lanes *l, const hm_ball *ball, const tile to_centres, int column) {
  float slack = (float)(l->job->leaves.width + 8) * FLT_EPSILON;
  unsigned any = 0;
  for (int i = 0; i < TILE_ROWS; i++) {
    vec squares = (l->square[i] + ball->centre_square) * (1 - slack) - 2 * to_centres[i][column];
    vec gap = vec_max(vec_sqrt(vec_max(squares, splat(0))) - ball->radius, splat(0));
    any |= lanes_above(((l->square[i] + ball->largest_square) * (1 + slack) - gap * gap) / 2,
                       l->worst[i]);
  }
  return any;
}

static void visit_group(lanes *l, int64_t group, int64_t own_leaf) {
  const hm_leaves *leaves = &l->job->leaves;
  tile to_centres;
  score_tile(to_centres, l, leaves->centres + group * TILE_COLUMNS * leaves->width);
  for (int i = 0; i < TILE_COLUMNS; i++) {
    int column = (int)(own_leaf % TILE_COLUMNS) ^ i;
    int64_t leaf = group * TILE_COLUMNS + column;
    if (leaf < leaves->count && may_improve(l, &leaves->balls[leaf], to_centres, column))
      visit_leaf(l, leaf);
  }
}

static lanes start_lanes(const search *job, hm_range range) {
  const hm_leaves *leaves = &job->leaves;
  lanes l = {job, range.first, .queries = job->scratch + range.worker * job->scratch_each};
  l.scores = (float *)(l.queries + leaves->width * TILE_ROWS);
  l.found = (int32_t *)(l.scores + QUERIES * job->list);
  for (int q = 0; q < QUERIES; q++) {
    const float *point = leaves->points + (range.first + q) * leaves->width;
    for (int64_t d = 0; d < leaves->width; d++) ((float *)l.queries)[d * QUERIES + q] = point[d];
    l.square[q / LANES][q % LANES] = dot(point, point, leaves->width);
    l.worst[q / LANES][q % LANES] = range.first + q < range.last ? -INFINITY : INFINITY;
    for (int64_t i = 0; i < job->list; i++)
      l.scores[q * job->list + i] = i < LANES ? INFINITY : -INFINITY;
  }
  return l;
}

static void search_range(const void *context, hm_range range) {
  const search *job = context;
  lanes l = start_lanes(job, range);
  int64_t own_leaf = range.first / HM_LEAF_ROWS, own = own_leaf / TILE_COLUMNS;
  int64_t groups = hm_ceil_div(job->leaves.count, TILE_COLUMNS);
  /* Leaves are numbered along a binary tree, so flipping low bits first keeps close by. */
  for (int64_t flip = 0; flip < 2 * groups; flip++)
    if ((own ^ flip) < groups) visit_group(&l, own ^ flip, own_leaf);

  const int32_t *order = job->leaves.order;
  int32_t *out = hm_data(job->call->out);
  for (int64_t q = 0; q < range.last - range.first; q++)
    for (int64_t i = 0; i < job->k; i++)
      out[order[range.first + q] * job->k + i] = order[l.found[q * job->list + LANES + i]] + 1;
}

static bool knn(hm_call *call) {
  const hm_tensor *z = call->in[0];
  search job = {call, .k = call->out->size[1]};
  job.list = LANES * (1 + hm_ceil_div(job.k, LANES));
  job.scratch_each = TILE_ROWS * (z->size[1] + 2 * job.list);
  job.scratch = hm_scratch(call, job.scratch_each * sizeof(vec) * hm_threads());
  if (!job.scratch || !hm_leaves_build(&job.leaves, hm_data(z), z->size[0], z->size[1]))
    return false;
  hm_parallel(z->size[0], QUERIES, 0.01 * (double)hm_count(z) + 1e3, search_range, &job);
  hm_leaves_free(&job.leaves);
  return true;
}

const hm_kernel ISA(hm_knn_kernels)[] = {{"knn", .forward = knn}, {0}};
