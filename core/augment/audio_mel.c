/* A view as a log-mel spectrogram. It is made from the clip's stored power, so a step needs no
 * Fourier transform: speed stretches the frames, and pitch moves the bands. */
#include "augment/audio_view.h"

/* A band of the view is lower x power[band] + upper x power[band + 1]. */
typedef struct {
  int band;
  float lower, upper;
} band_source;

static band_source source_of(const hm_clip_plan *plan, int band) {
  int bands = plan->set->format.bands;
  double spacing = hm_mel_of(plan->set->top) / (bands + 1), gain = plan->gain;
  double place = hm_mel_of(hm_hertz_of((band + 1) * spacing) / plan->pitch) / spacing - 1;
  place = fmin(fmax(place, 0), bands - 1);
  for (int k = 0; k < HM_EQUALISER_TERMS; k++)
    gain += plan->equaliser[k] * cos(M_PI * (k + 1) * (band + 0.5) / bands);
  double scale = pow(10, gain / 10) / fmax(plan->clip->loudest, 1e-20);
  int below = (int)fmin(place, bands - 2);
  return (band_source){below, (float)(scale * (below + 1 - place)),
                       (float)(scale * (place - below))};
}

/* The mean power from `first` to `last`, where stored frame k lasts from k to k + 1. */
static void average_frames(const hm_clip *clip, int bands, double first, double last, float *mean) {
  for (int b = 0; b < bands; b++) mean[b] = 0;
  for (int k = first > 0 ? (int)first : 0; k < last && k < clip->frames; k++) {
    double overlap = (last < k + 1 ? last : k + 1) - (first > k ? first : k);
    float weight = (float)(overlap / (last - first));
    const float *power = clip->power + (size_t)k * bands;
    for (int b = 0; b < bands; b++) mean[b] += weight * power[b];
  }
}

static bool is_masked(hm_mask mask, int at, int count) {
  return at + 0.5 > mask.first * count && at + 0.5 < mask.last * count;
}

/* Silence is -1 and the clip's loudest cell is 1, evenly in dB. Masks take the view's mean. */
bool hm_render_mel(const hm_clip_plan *plan, float *out) {
  const hm_clip_view *view = plan->view;
  int bands = plan->set->format.bands;
  band_source sources[HM_MOST_BANDS];
  for (int b = 0; b < bands; b++) sources[b] = source_of(plan, b);
  double first = plan->start / plan->set->hop + 0.5, sum = 0;
  double step = plan->speed * view->samples / view->frames / plan->set->hop;
  float silence = (float)pow(10, -view->range / 10), scale = (float)(20 / M_LN10 / view->range);
  for (int t = 0; t < view->frames; t++) {
    float power[HM_MOST_BANDS], *frame = out + (size_t)t * bands;
    average_frames(plan->clip, bands, first + t * step, first + (t + 1) * step, power);
    for (int b = 0; b < bands; b++) {
      band_source s = sources[b];
      frame[b] = 1 + scale * logf(s.lower * power[s.band] + s.upper * power[s.band + 1] + silence);
      sum += frame[b];
    }
  }
  float mean = (float)(sum / view->frames / bands);
  for (int t = 0; t < view->frames; t++)
    for (int b = 0; b < bands; b++)
      if (is_masked(plan->time_mask, t, view->frames) || is_masked(plan->band_mask, b, bands))
        out[(size_t)t * bands + b] = mean;
  return true;
}
