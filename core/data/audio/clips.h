/* A set of sounds, as its loader and its views see it. */
#pragma once
#include <math.h>

#include "data/array.h"

enum { HM_MOST_BANDS = 128, HM_FRAMES_A_SECOND = 100 };

typedef struct {
  hm_bundle *bundle;
  int file;
  hm_clip_facts facts;
  float *samples; /* NULL unless they are held */
  float *power;   /* [frames, bands]; frame k is centred on sample k hop */
  int frames;
  float loudest; /* of `power` */
} hm_clip;

struct hm_clips {
  hm_clip_format format;
  int hop;    /* samples between frames */
  double top; /* Hz at which the last band ends */
  int count;
  hm_clip clips[];
};

static inline double hm_mel_of(double hertz) { return log1p(hertz / 700); }
static inline double hm_hertz_of(double mel) { return 700 * expm1(mel); }

/* The functions below may be called on any thread. */

/* The mean of the channels at `rate`, for free(); NULL with an error that names the file. */
float *hm_decode_clip(const hm_clip *clip, int rate, hm_clip_facts *facts);
/* The rate in a file's header; 0 if there is none. */
int hm_clip_rate(const hm_clip *clip);
/* `count` samples as `wanted`, with `ratio` of the new to each of the old. `out` starts as zeros.
 */
bool hm_resample(const float *in, size_t count, double ratio, float *out, size_t wanted);
/* Sets `power`, `frames` and `loudest`. */
bool hm_analyse_clip(const hm_clips *set, hm_clip *clip, const float *samples);
