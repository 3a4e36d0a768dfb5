/* Views of a batch of clips: from the draws to each clip's plan. */
#include "augment/audio_view.h"

#include <stdatomic.h>

#include "cpu/parallel.h"
#include "tensor/tensor.h"

enum { START, SPEED, PITCH, GAIN, TIME_MASK, BAND_MASK = TIME_MASK + 2, EQUALISER = BAND_MASK + 2 };
_Static_assert(EQUALISER + HM_EQUALISER_TERMS == HM_CLIP_DRAWS, "every draw has its use");

typedef struct {
  const hm_clips *set;
  const hm_clip_view *view;
  bool (*render)(const hm_clip_plan *plan, float *out);
  int32_t *rows;
  float *draws, *out;
  int64_t floats; /* of a clip's view */
  atomic_int *failed_at;
} batch;

static double within(double bound, float draw) { return bound * (2.0 * draw - 1); }

static hm_mask mask_of(double longest, const float *draws) {
  double length = longest * draws[0], first = (1 - length) * draws[1];
  return (hm_mask){first, first + length};
}

static bool render_row(const batch *job, int64_t i) {
  const hm_clip_view *view = job->view;
  const float *draws = job->draws + i * HM_CLIP_DRAWS;
  hm_clip_plan plan = {job->set,
                       &job->set->clips[job->rows[i] - 1],
                       view,
                       .speed = pow(1 + view->speed, within(1, draws[SPEED])),
                       .pitch = exp2(within(view->pitch, draws[PITCH]) / 12),
                       .gain = within(view->gain, draws[GAIN]),
                       .time_mask = mask_of(view->time_mask, draws + TIME_MASK),
                       .band_mask = mask_of(view->band_mask, draws + BAND_MASK)};
  for (int k = 0; k < HM_EQUALISER_TERMS; k++)
    plan.equaliser[k] = within(view->equaliser, draws[EQUALISER + k]);
  double length = plan.clip->facts.samples, span = view->samples * plan.speed;
  double reach = fabs(length - span) / 2 + view->shift * fmin(span, length);
  plan.start = floor((length - span) / 2 + within(reach, draws[START]));
  return job->render(&plan, job->out + i * job->floats);
}

static void render_rows(const void *context, hm_range range) {
  const batch *job = context;
  for (int64_t i = range.first; i < range.last; i++)
    if (!render_row(job, i)) *job->failed_at = (int)i;
}

static bool check_view(const hm_clip_view *v) {
  const double shares[] = {v->shift,      v->speed,     v->time_mask,   v->band_mask,
                           v->pitch / 12, v->gain / 60, v->range / 200, v->equaliser / 60};
  bool valid = v->samples > 0 && v->frames > 0 && v->range > 0;
  for (size_t i = 0; i < sizeof shares / sizeof *shares; i++)
    valid = valid && shares[i] >= 0 && shares[i] <= 1;
  return valid || HM_FAIL("an option of the view is out of its range");
}

static bool take_arguments(batch *job, hm_tensor *rows, hm_tensor *draws) {
  if (rows->dtype != HM_I32 || rows->dims != 1 || draws->dtype != HM_F32 || draws->dims != 2 ||
      draws->size[0] != rows->size[0] || draws->size[1] != HM_CLIP_DRAWS)
    return HM_FAIL("a view needs rows [B] i32 and draws [B, %d] f32, got shapes %s and %s",
                   HM_CLIP_DRAWS, HM_SHAPE(rows), HM_SHAPE(draws));
  if (!(job->rows = hm_tensor_download(rows)) || !(job->draws = hm_tensor_download(draws)))
    return false;
  for (int64_t i = 0; i < rows->size[0]; i++)
    if (!hm_clips_get_facts(job->set, job->rows[i]))
      return HM_FAIL("there is no clip %d", job->rows[i]);
  for (int64_t i = 0; i < hm_count(draws); i++)
    if (!(job->draws[i] >= 0 && job->draws[i] <= 1)) return HM_FAIL("draws must be from 0 to 1");
  return true;
}

static hm_tensor *render_batch(batch job, hm_tensor *rows, hm_tensor *draws, hm_tensor shape) {
  hm_clear_error();
  hm_tensor *out = NULL;
  if (check_view(job.view) && take_arguments(&job, rows, draws)) {
    shape.size[0] = rows->size[0];
    out = hm_tensor_empty(&shape);
  }
  if (out) {
    atomic_int failed_at = -1;
    job.failed_at = &failed_at;
    job.out = hm_data(out);
    job.floats = hm_extent(out, 1, out->dims);
    hm_parallel(rows->size[0], 1, 10 * (double)job.floats, render_rows, &job);
    hm_clear_error();
    /* Again, for its message on this thread. */
    if (failed_at >= 0 && render_row(&job, failed_at)) hm_record_error("a clip could not be read");
  }
  free(job.rows);
  free(job.draws);
  if (!hm_failed()) return out;
  hm_tensor_release(out);
  return NULL;
}

hm_tensor *hm_clips_mel(const hm_clips *clips, hm_tensor *rows, hm_tensor *draws,
                        const hm_clip_view *view) {
  return render_batch((batch){clips, view, .render = hm_render_mel}, rows, draws,
                      (hm_tensor){.dims = 3, .size = {0, view->frames, clips->format.bands}});
}

hm_tensor *hm_clips_wave(const hm_clips *clips, hm_tensor *rows, hm_tensor *draws,
                         const hm_clip_view *view) {
  return render_batch((batch){clips, view, .render = hm_render_wave}, rows, draws,
                      (hm_tensor){.dims = 2, .size = {0, view->samples}});
}
