/* One clip's view. The same plan gives a spectrogram or a wave. */
#pragma once
#include "data/audio/clips.h"

enum { HM_EQUALISER_TERMS = 3 };

typedef struct {
  double first, last; /* shares of the whole */
} hm_mask;

typedef struct {
  const hm_clips *set;
  const hm_clip *clip;
  const hm_clip_view *view;
  double start;        /* the clip's sample at which the window opens; outside it is silence */
  double speed, pitch; /* factors */
  double gain, equaliser[HM_EQUALISER_TERMS]; /* dB */
  hm_mask time_mask, band_mask;
} hm_clip_plan;

/* These write [frames, bands] and [samples], on any thread. */
bool hm_render_mel(const hm_clip_plan *plan, float *out);
bool hm_render_wave(const hm_clip_plan *plan, float *out);
