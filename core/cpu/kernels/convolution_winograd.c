/* 3 x 3 convolution at unit stride, in f32, with a quarter of the multiplications. A strip is one
 * row of an image's tiles. A group of strips goes to the 36 points, where the convolution is one
 * matrix product for each point, and comes back. */
#include "cpu/kernels/convolution.h"
#include "cpu/kernels/product.h"
#include "cpu/kernels/winograd.h"

enum { LINE = 16, MOST_WEIGHTS = 512 * 512, GROUP_TILES = 48, RANGE_TILES = 128 };

bool hm_winograd_suits(const hm_convolution *c) {
  return c->kernel == TAPS && c->stride == 1 && c->padding == 1 && c->in % LINE == 0 &&
         c->out % LINE == 0 && c->in * c->out <= MOST_WEIGHTS &&
         hm_min(c->height, c->width) >= TILE;
}

/* A matrix for each point. The strides are padded, so that they spread over the cache's sets. */
typedef struct {
  float *first;
  int64_t row, point;
} matrices;

static matrices matrices_of(int64_t rows, int64_t columns) {
  int64_t row = columns % 128 == 0 ? columns + LINE : columns;
  return (matrices){NULL, row, (rows * row / LINE | 1) * LINE};
}

HM_INLINE square at_points(matrices m, int64_t row, int64_t column) {
  return (square){m.first + row * m.row + column, PATCH * m.point, m.point};
}

typedef struct {
  const conv_layer *l;
  int64_t across, down; /* an image's tiles */
  int64_t group;        /* strips */
  matrices weights;     /* [in, out] forward, and [out, in] backward */
  matrices x, y, dw;    /* a worker's: [tiles, in], [tiles, out] and [out, in] */
  float *strip;         /* a worker's: [6, 4 across + 2, channels] */
  int64_t worker_floats;
  float *weight_partials; /* for each range */
} job;

static job job_of(const conv_layer *l, bool with_dw) {
  const hm_convolution *c = &l->shape;
  job j = {l, hm_ceil_div(c->width, TILE), .down = hm_ceil_div(c->height, TILE)};
  j.group = hm_ceil_div(GROUP_TILES, j.across);
  j.x = matrices_of(j.group * j.across + 1, c->in);
  j.y = matrices_of(j.group * j.across + 1, c->out);
  if (with_dw) j.dw = matrices_of(c->out, c->in);
  int64_t strip = PATCH * (TILE * j.across + 2) * hm_max(c->in, c->out);
  j.worker_floats = strip + POINTS * (j.x.point + j.y.point + j.dw.point);
  j.strip = hm_scratch(l->call, hm_threads() * j.worker_floats * sizeof(float));
  return j;
}

static job for_worker(const job *shared, int worker) {
  job j = *shared;
  j.x.first = shared->strip + worker * j.worker_floats;
  j.y.first = j.x.first + POINTS * j.x.point;
  j.dw.first = j.y.first + POINTS * j.y.point;
  j.strip = j.dw.first + POINTS * j.dw.point;
  return j;
}

/* ---- Weights ---- */

typedef struct {
  matrices to;
  const float *weights;
  int64_t columns, row_step, column_step;
} packing;

static void pack_rows(const void *context, hm_range rows) {
  const packing *p = context;
  float taps[TAPS * TAPS][LANES];
  for (int64_t row = rows.first; row < rows.last; row++)
    for (int64_t column = 0; column < p->columns; column += LANES) {
      const float *w = p->weights + row * p->row_step + column * p->column_step;
      for (int lane = 0; lane < LANES; lane++)
        for (int tap = 0; tap < TAPS * TAPS; tap++)
          taps[tap][lane] = w[lane * p->column_step + tap];
      transform_square(FROM_TAPS, at_points(p->to, row, column),
                       (square){taps[0], (int64_t)TAPS * LANES, LANES}, 0);
    }
}

static bool pack_weights(job *j, bool forward) {
  const hm_convolution *c = &j->l->shape;
  int64_t rows = forward ? c->in : c->out, columns = forward ? c->out : c->in;
  int64_t in_step = (int64_t)TAPS * TAPS, out_step = c->in * in_step;
  j->weights = matrices_of(rows, columns);
  j->weights.first = hm_scratch(j->l->call, POINTS * j->weights.point * sizeof(float));
  packing p = {j->weights, hm_data(j->l->call->in[HM_CONV_WEIGHT]), columns,
               forward ? in_step : out_step, forward ? out_step : in_step};
  if (!hm_failed()) hm_parallel(rows, LINE, 20 * (double)columns, pack_rows, &p);
  return !hm_failed();
}

static void unpack_gradient(const job *j, float *dw) {
  float taps[TAPS * TAPS][LANES];
  for (int64_t out = 0; out < j->l->shape.out; out++)
    for (int64_t in = 0; in < j->l->shape.in; in += LANES) {
      transform_square(TO_TAPS, (square){taps[0], (int64_t)TAPS * LANES, LANES},
                       at_points(j->dw, out, in), 0);
      for (int lane = 0; lane < LANES; lane++)
        for (int tap = 0; tap < TAPS * TAPS; tap++) *dw++ = taps[tap][lane];
    }
}

/* ---- Strips. `place` is a strip's number in its group. ---- */

HM_INLINE int64_t strip_row(const job *j, int64_t channels) {
  return (TILE * j->across + 2) * channels;
}

/* Where row `i` of a strip starts in the batch; -1 outside the image. */
HM_INLINE int64_t row_start(const job *j, int64_t strip, int i, int64_t channels) {
  const hm_convolution *c = &j->l->shape;
  int64_t row = strip % j->down * TILE + i;
  return row < 0 || row >= c->height ? -1
                                     : (strip / j->down * c->height + row) * c->width * channels;
}

/* Between the worker's strip and the points. */
HM_INLINE void transform_strip(const job *j, transform kind, matrices m, int64_t place,
                               int64_t channels) {
  for (int64_t t = 0; t < j->across; t++)
    for (int64_t c = 0; c < channels; c += LANES) {
      square pixels = {j->strip + t * TILE * channels + c, strip_row(j, channels), channels};
      square points = at_points(m, place * j->across + t, c);
      if (kind == FROM_PATCH || kind == FROM_TILE) transform_square(kind, points, pixels, 0);
      else transform_square(kind, pixels, points, kind == TO_PATCH ? PATCH - TILE : 0);
    }
}

/* Copies rows into the worker's strip, with zeros for the margin and for all outside the image. */
static void fill_strip(const job *j, const float *images, int64_t channels, int64_t strip,
                       int margin, const normaliser *norm) {
  int64_t used = j->l->shape.width * channels, length = strip_row(j, channels);
  for (int i = 0; i < TILE + 2 * margin; i++) {
    float *row = j->strip + i * length, *inside = row + margin * channels;
    int64_t start = row_start(j, strip, i - margin, channels), count = start < 0 ? 0 : used;
    memset(row, 0, margin * channels * sizeof(float));
    if (count > 0 && norm) hm_norm_apply(norm, inside, images + start, count);
    else if (count > 0) memcpy(inside, images + start, count * sizeof(float));
    memset(inside + count, 0, (length - margin * channels - count) * sizeof(float));
  }
}

static void read_input(const job *j, int64_t strip, int64_t place) {
  const conv_layer *l = j->l;
  fill_strip(j, hm_data(l->call->in[HM_CONV_X]), l->shape.in, strip, 1,
             l->normalised ? &l->norm : NULL);
  transform_strip(j, FROM_PATCH, j->x, place, l->shape.in);
}

static void write_output(const job *j, int64_t strip, int64_t place) {
  const hm_call *call = j->l->call;
  const float *bias = hm_data(call->in[HM_CONV_BIAS]),
              *residual = hm_data(call->in[HM_CONV_RESIDUAL]);
  int64_t channels = j->l->shape.out, count = j->l->shape.width * channels, start;
  transform_strip(j, TO_TILE, j->y, place, channels);
  for (int i = 0; i < TILE && (start = row_start(j, strip, i, channels)) >= 0; i++) {
    float *row = j->strip + i * strip_row(j, channels);
    for (int64_t at = 0; bias && at < count; at += channels) add_to(row + at, bias, channels);
    if (residual) add_to(row, residual + start, count);
    memcpy((float *)hm_data(call->out) + start, row, count * sizeof(float));
  }
}

static void read_gradient(const job *j, int64_t strip, int64_t place) {
  fill_strip(j, hm_data(j->l->call->grad), j->l->shape.out, strip, 0, NULL);
  transform_strip(j, FROM_TILE, j->y, place, j->l->shape.out);
}

/* Patches overlap the one before, and the strip above, by two pixels. */
static void write_input_gradient(const job *j, int64_t strip, int64_t place) {
  int64_t channels = j->l->shape.in, count = j->l->shape.width * channels;
  int64_t length = strip_row(j, channels);
  for (int i = 0; i < PATCH; i++)
    memset(j->strip + i * length, 0, (PATCH - TILE) * channels * sizeof(float));
  transform_strip(j, TO_PATCH, j->x, place, channels);
  for (int i = 0; i < PATCH; i++) {
    const float *row = j->strip + i * length + channels;
    int64_t start = row_start(j, strip, i - 1, channels);
    if (start < 0) continue;
    if (i < PATCH - TILE && strip % j->down > 0) add_to(j->l->dx + start, row, count);
    else memcpy(j->l->dx + start, row, count * sizeof(float));
  }
}

/* ---- Products ---- */

static lookahead following(matrices m, int point) {
  const float *next = m.first + (point + 1) % POINTS * m.point;
  return (lookahead){(const char *)next, (const char *)(next + m.point)};
}

/* to = from weights, at one point. The product takes an even number of rows. */
static void multiply(const job *j, matrices to, matrices from, int point, int64_t tiles,
                     int64_t inputs, int64_t outputs) {
  float *a = from.first + point * from.point;
  memset(a + tiles * from.row, 0, tiles % 2 * inputs * sizeof(float));
  hm_band_multiply(&(band_product){
      tiles + tiles % 2, outputs, inputs, a, from.row, 1,
      j->weights.first + point * j->weights.point, j->weights.row, to.first + point * to.point,
      to.row, .ahead = {following(j->weights, point), following(from, point)}});
}

/* dw = or += y^T x, at one point. */
static void correlate(const job *j, int point, int64_t tiles, bool accumulate) {
  hm_band_multiply(&(band_product){
      j->l->shape.out, j->l->shape.in, tiles, j->y.first + point * j->y.point, 1, j->y.row,
      j->x.first + point * j->x.point, j->x.row, j->dw.first + point * j->dw.point, j->dw.row,
      accumulate, .ahead = {following(j->dw, point), following(j->x, point)}});
}

static void forward_strips(const void *context, hm_range range) {
  const job j = for_worker(context, range.worker);
  int64_t strips = range.last - range.first;
  for (int64_t s = 0; s < strips; s++) read_input(&j, range.first + s, s);
  for (int point = 0; point < POINTS; point++)
    multiply(&j, j.y, j.x, point, strips * j.across, j.l->shape.in, j.l->shape.out);
  for (int64_t s = 0; s < strips; s++) write_output(&j, range.first + s, s);
}

static bool forward(const conv_layer *l) {
  job j = job_of(l, false);
  if (!pack_weights(&j, true)) return false;
  hm_parallel(l->images * j.down, j.group, image_ns(l) / (double)(3 * j.down), forward_strips, &j);
  return true;
}

static void backward_images(const void *context, hm_range range) {
  const job j = for_worker(context, range.worker);
  const conv_layer *l = j.l;
  const bool with_dw = j.dw.point > 0;
  int64_t begin = range.first * j.down, end = range.last * j.down;
  for (int64_t first = begin; first < end; first += j.group) {
    int64_t strips = hm_min(j.group, end - first), tiles = strips * j.across;
    for (int64_t s = 0; s < strips; s++) read_gradient(&j, first + s, s);
    for (int64_t s = 0; with_dw && s < strips; s++) read_input(&j, first + s, s);
    for (int point = 0; point < POINTS; point++) {
      if (with_dw) correlate(&j, point, tiles, first > begin);
      if (l->dx) multiply(&j, j.x, j.y, point, tiles, l->shape.out, l->shape.in);
    }
    for (int64_t strip = first; strip < first + strips; strip++) {
      if (l->dx) write_input_gradient(&j, strip, strip - first);
      if (strip % j.down == j.down - 1) hm_conv_sum_gradients(l, range.index, strip / j.down, 1);
    }
  }
  int64_t weights = hm_count(l->call->in[HM_CONV_WEIGHT]);
  if (with_dw) unpack_gradient(&j, j.weight_partials + range.index * weights);
}

static bool backward(const conv_layer *l) {
  float *dw = hm_data(l->call->grad_in[HM_CONV_WEIGHT]);
  job j = job_of(l, dw);
  /* Each range unpacks a whole gradient, so it should have enough tiles to make that cheap. */
  int64_t weights = hm_count(l->call->in[HM_CONV_WEIGHT]);
  int64_t pairs = hm_max(1, l->images * j.down * j.across / RANGE_TILES / 2);
  int64_t grain = hm_ceil_div(l->images, hm_min(2 * pairs, most_partials(weights)));
  int64_t ranges = hm_ceil_div(l->images, grain);
  if (dw) j.weight_partials = hm_scratch(l->call, ranges * weights * sizeof(float));
  if (hm_failed() || (l->dx && !pack_weights(&j, false))) return false;
  hm_parallel(l->images, grain, image_ns(l), backward_images, &j);
  if (dw) hm_conv_sum_weights(dw, j.weight_partials, ranges, weights);
  return true;
}

const conv_algorithm hm_winograd = {forward, backward};
