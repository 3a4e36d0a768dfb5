/* Mel spectrograms, through KissFFT: Hann windows of 32 ms, and triangles that are evenly spaced
 * on the mel scale from 0 Hz to the set's top. */
#include <kiss_fftr.h>
#include <string.h>

#include "data/audio/clips.h"

/* A bin lies between the peaks of two bands, and is shared between them. */
typedef struct {
  int below; /* counted from 1; 0 and bands + 1 are the ends of the scale */
  float upper_share;
} bin_place;

typedef struct {
  int size, bins;
  kiss_fftr_cfg fft;
  float *window, *frame;
  kiss_fft_cpx *spectrum;
  bin_place *places;
} analyser;

static bool start(analyser *a, const hm_clips *set) {
  int rate = set->format.rate;
  a->size = 2 * (int)lround(0.016 * rate);
  a->bins = (int)ceil(set->top * a->size / rate); /* those below the top */
  a->fft = kiss_fftr_alloc(a->size, false, NULL, NULL);
  a->window = hm_allocate(a->size, sizeof *a->window);
  a->frame = hm_allocate(a->size, sizeof *a->frame);
  a->spectrum = hm_allocate(a->size / 2 + 1, sizeof *a->spectrum);
  a->places = hm_allocate(a->bins, sizeof *a->places);
  if (!a->fft || !a->window || !a->frame || !a->spectrum || !a->places)
    return HM_FAIL("out of memory");
  for (int i = 0; i < a->size; i++) a->window[i] = (float)(0.5 - 0.5 * cos(2 * M_PI * i / a->size));
  double spacing = hm_mel_of(set->top) / (set->format.bands + 1);
  for (int bin = 0; bin < a->bins; bin++) {
    double hertz = (double)bin * rate / a->size;
    int below = (int)fmin(hm_mel_of(hertz) / spacing, set->format.bands);
    double low = hm_hertz_of(below * spacing), high = hm_hertz_of((below + 1) * spacing);
    a->places[bin] = (bin_place){below, (float)((hertz - low) / (high - low))};
  }
  return true;
}

/* `power` is [bands + 2], and starts as zeros. Outside the clip is silence. */
static void analyse_frame(const analyser *a, const float *samples, int count, int centre,
                          float *power) {
  for (int i = 0, at = centre - a->size / 2; i < a->size; i++, at++)
    a->frame[i] = at >= 0 && at < count ? samples[at] * a->window[i] : 0;
  kiss_fftr(a->fft, a->frame, a->spectrum);
  for (int bin = 0; bin < a->bins; bin++) {
    kiss_fft_cpx z = a->spectrum[bin];
    bin_place place = a->places[bin];
    float energy = z.r * z.r + z.i * z.i;
    power[place.below] += energy * (1 - place.upper_share);
    power[place.below + 1] += energy * place.upper_share;
  }
}

bool hm_analyse_clip(const hm_clips *set, hm_clip *clip, const float *samples) {
  analyser a = {0};
  int bands = set->format.bands;
  clip->frames = clip->facts.samples / set->hop + 1;
  clip->power = hm_allocate(clip->frames, bands * sizeof(float));
  bool started = clip->power && start(&a, set);
  for (int k = 0; started && k < clip->frames; k++) {
    float power[HM_MOST_BANDS + 2] = {0};
    analyse_frame(&a, samples, clip->facts.samples, k * set->hop, power);
    memcpy(clip->power + (size_t)k * bands, power + 1, bands * sizeof(float));
    for (int b = 1; b <= bands; b++)
      if (power[b] > clip->loudest) clip->loudest = power[b];
  }
  kiss_fftr_free(a.fft);
  free(a.window);
  free(a.frame);
  free(a.spectrum);
  free(a.places);
  return started;
}
