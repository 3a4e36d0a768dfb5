/* A view as a wave. The clip is stretched by overlap-add of similar grains (WSOLA; Verhelst and
 * Roelands, 1993), which keeps its pitch, and then resampled, which moves it. */
#include <string.h>

#include "augment/audio_view.h"

typedef struct {
  const float *samples;
  int64_t count;
} wave;

static float sample_at(wave in, int64_t at) {
  return at >= 0 && at < in.count ? in.samples[at] : 0;
}

/* The start within `hop` / 2 of `wanted` whose next `hop` samples best match those at `natural`. */
static int64_t best_start(wave in, int64_t wanted, int64_t natural, int hop) {
  int64_t best = wanted;
  float most = 0;
  if (natural < 0 || natural + hop > in.count) return wanted;
  for (int64_t at = wanted - hop / 2; at <= wanted + hop / 2; at++) {
    if (at < 0 || at + hop > in.count) continue;
    float match = 0;
#pragma omp simd reduction(+ : match)
    for (int i = 0; i < hop; i++) match += in.samples[at + i] * in.samples[natural + i];
    if (match > most) most = match, best = at;
  }
  return best;
}

/* `count` samples, which go through `in` from `start` at `tempo` times its own pace. */
static void stretch(wave in, int64_t start, double tempo, int hop, float *out, int64_t count) {
  int64_t natural = start; /* where the last grain goes on */
  for (int64_t first = 0; first < count; first += hop) {
    int64_t next = start + llround((double)first * tempo);
    if (next != natural) next = best_start(in, next, natural, hop);
    for (int i = 0; i < hop && first + i < count; i++) {
      float fading = sample_at(in, natural + i);
      out[first + i] = fading + (sample_at(in, next + i) - fading) * (float)i / (float)hop;
    }
    natural = next + hop;
  }
}

bool hm_render_wave(const hm_clip_plan *plan, float *out) {
  const hm_clip *clip = plan->clip;
  hm_clip_facts facts = clip->facts;
  float *decoded = clip->samples ? NULL : hm_decode_clip(clip, plan->set->format.rate, &facts);
  wave in = {clip->samples ? clip->samples : decoded, facts.samples};
  int64_t samples = plan->view->samples, count = (int64_t)ceil((double)samples * plan->pitch);
  float *stretched = in.samples ? hm_allocate(count, sizeof(float)) : NULL;
  memset(out, 0, samples * sizeof *out);
  if (stretched)
    stretch(in, (int64_t)plan->start, plan->speed / plan->pitch, 2 * plan->set->hop, stretched,
            count);
  bool done = stretched && hm_resample(stretched, count, 1 / plan->pitch, out, samples);
  free(stretched);
  free(decoded);
  float gain = (float)pow(10, plan->gain / 20);
  for (int64_t i = 0; i < samples; i++) out[i] *= gain;
  int64_t first = llround(plan->time_mask.first * (double)samples);
  memset(out + first, 0, (llround(plan->time_mask.last * (double)samples) - first) * sizeof *out);
  return done;
}
