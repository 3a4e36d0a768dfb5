/* Loading a set of sounds on all threads. */
#include "data/audio/clips.h"

#include <stdatomic.h>

#include "cpu/parallel.h"
#include "data/bundle.h"
#include "tensor/tensor.h"

enum { LEAST_RATE = 4000, MOST_RATE = 96000 };

typedef struct {
  hm_clips *set;
  atomic_llong *held_bytes;
  atomic_int *first_failure; /* nothing after it is loaded */
} loading;

static bool load_clip(const loading *job, hm_clip *clip) {
  float *samples = hm_decode_clip(clip, job->set->format.rate, &clip->facts);
  bool loaded = samples && hm_analyse_clip(job->set, clip, samples);
  long long bytes = clip->facts.samples * (long long)sizeof(float);
  long long held = atomic_fetch_add(job->held_bytes, bytes) + bytes;
  if (loaded && (double)held <= job->set->format.held_bytes) clip->samples = samples;
  else free(samples);
  return loaded;
}

static void load_clips(const void *context, hm_range range) {
  const loading *job = context;
  int row = (int)range.first, first = *job->first_failure;
  if (row > first || load_clip(job, &job->set->clips[row])) return;
  while (row < first && !atomic_compare_exchange_weak(job->first_failure, &first, row)) continue;
}

/* Bands above what the files can hold would be empty. */
static double highest_frequency(const hm_clips *set) {
  int64_t rate = LEAST_RATE;
  for (int i = 0; i < set->count && rate < set->format.rate; i++)
    rate = hm_max(rate, hm_clip_rate(&set->clips[i]));
  return (double)hm_min(rate, set->format.rate) / 2;
}

hm_clips *hm_clips_load(hm_bundle *const *bundles, const int *files, int count,
                        const hm_clip_format *format) {
  hm_clear_error();
  if (count < 0 || format->rate < LEAST_RATE || format->rate > MOST_RATE || format->bands < 2 ||
      format->bands > HM_MOST_BANDS) {
    hm_record_error("clips need a rate of %d to %d Hz and 2 to %d bands, got %d and %d", LEAST_RATE,
                    MOST_RATE, HM_MOST_BANDS, format->rate, format->bands);
    return NULL;
  }
  hm_clips *set = hm_allocate(1, sizeof *set + count * sizeof(hm_clip));
  if (!set) return NULL;
  *set = (hm_clips){*format, format->rate / HM_FRAMES_A_SECOND, .count = count};
  for (int i = 0; i < count; i++) {
    set->clips[i] = (hm_clip){bundles[i], .file = files[i]};
    bundles[i]->references++;
  }
  set->top = highest_frequency(set);
  atomic_llong held_bytes = 0;
  atomic_int first_failure = count;
  hm_parallel(count, 1, 1e6, load_clips, &(loading){set, &held_bytes, &first_failure});
  hm_clear_error();
  if (first_failure == count) return set;
  /* Again, for its message on this thread. */
  free(hm_decode_clip(&set->clips[first_failure], format->rate, &(hm_clip_facts){0}));
  hm_record_error("out of memory for %d clips", count);
  hm_clips_release(set);
  return NULL;
}

void hm_clips_release(hm_clips *clips) {
  for (int i = 0; clips && i < clips->count; i++) {
    hm_bundle_release(clips->clips[i].bundle);
    free(clips->clips[i].samples);
    free(clips->clips[i].power);
  }
  free(clips);
}

const hm_clip_facts *hm_clips_get_facts(const hm_clips *clips, int row) {
  return row >= 1 && row <= clips->count ? &clips->clips[row - 1].facts : NULL;
}
