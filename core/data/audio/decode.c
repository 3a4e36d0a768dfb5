/* Sound files, through libsndfile and libsoxr. */
#include <sndfile.h>
#include <soxr.h>
#include <stdio.h>
#include <string.h>

#include "data/audio/clips.h"
#include "data/bundle.h"
#include "tensor/tensor.h"

enum { BLOCK = 1 << 14, LEAST_RATE = 1000, MOST_RATE = 768000, MOST_SECONDS = 1200 };
static const float LOUDEST = 0x1p32F; /* some programs save whole numbers as floats */

typedef struct {
  char *bytes;
  sf_count_t size, position;
  SNDFILE *file;
  SF_INFO info;
} sound;

typedef HM_ARRAY(float) sample_list;

static sf_count_t size_of(void *context) { return ((sound *)context)->size; }
static sf_count_t tell(void *context) { return ((sound *)context)->position; }

static sf_count_t seek(sf_count_t offset, int whence, void *context) {
  sound *in = context;
  sf_count_t base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? in->position : in->size;
  return in->position = offset < -base ? 0 : offset > in->size - base ? in->size : base + offset;
}

static sf_count_t read_bytes(void *out, sf_count_t count, void *context) {
  sound *in = context;
  count = hm_max(hm_min(count, in->size - in->position), 0);
  memcpy(out, in->bytes + in->position, count);
  in->position += count;
  return count;
}

static bool open_sound(sound *in) {
  SF_VIRTUAL_IO io = {size_of, seek, read_bytes, NULL, tell};
  if (in->size == 0) return HM_FAIL("the file is empty");
  if (!(in->file = sf_open_virtual(&io, SFM_READ, &in->info, in)))
    return HM_FAIL("it cannot be read as sound: %s", sf_strerror(NULL));
  return (in->info.samplerate >= LEAST_RATE && in->info.samplerate <= MOST_RATE) ||
         HM_FAIL("its rate is %d Hz, and must be from %d to %d", in->info.samplerate, LEAST_RATE,
                 MOST_RATE);
}

static bool read_mono(sound *in, sample_list *mono) {
  float block[BLOCK];
  int channels = in->info.channels;
  for (sf_count_t got; (got = sf_readf_float(in->file, block, BLOCK / channels)) > 0;) {
    if (sf_error(in->file)) break;
    if (mono->count + got > (size_t)MOST_SECONDS * in->info.samplerate)
      return HM_FAIL("it is longer than the limit of %d minutes", MOST_SECONDS / 60);
    if (!HM_RESERVE(*mono, got)) return false;
    for (sf_count_t i = 0; i < got; i++) {
      float sum = 0;
      for (int c = 0; c < channels; c++) sum += block[i * channels + c];
      if (!(fabsf(sum) <= LOUDEST)) return HM_FAIL("sample %zu is %g", mono->count + 1, sum);
      mono->at[mono->count++] = sum / (float)channels;
    }
  }
  if (sf_error(in->file)) return HM_FAIL("it is damaged: %s", sf_strerror(in->file));
  /* An MP3's length is an estimate, and a FLAC that was written to a pipe has none. */
  int kind = in->info.format & SF_FORMAT_TYPEMASK;
  bool is_known = in->info.frames != SF_COUNT_MAX;
  bool is_whole = is_known ? (sf_count_t)mono->count >= in->info.frames : kind == SF_FORMAT_FLAC;
  return is_whole || (kind != SF_FORMAT_FLAC && kind != SF_FORMAT_OGG) ||
         HM_FAIL("it is cut short or damaged, after %zu samples", mono->count);
}

bool hm_resample(const float *in, size_t count, double ratio, float *out, size_t wanted) {
  if (count == 0 || wanted == 0) return true;
  if (ratio == 1) {
    memcpy(out, in, (count < wanted ? count : wanted) * sizeof *out);
    return true;
  }
  soxr_error_t error =
      soxr_oneshot(1, ratio, 1, in, count, NULL, out, wanted, NULL, NULL, NULL, NULL);
  return !error || HM_FAIL("cannot resample it: %s", error);
}

static sound read_sound(const hm_clip *clip) {
  size_t size = 0;
  char *bytes = hm_bundle_read(clip->bundle, clip->file, &size);
  return (sound){bytes, .size = (sf_count_t)size};
}

static void close_sound(sound *in) {
  if (in->file) sf_close(in->file);
  free(in->bytes);
}

int hm_clip_rate(const hm_clip *clip) {
  sound in = read_sound(clip);
  int rate = in.bytes && open_sound(&in) ? in.info.samplerate : 0;
  close_sound(&in);
  return rate;
}

float *hm_decode_clip(const hm_clip *clip, int rate, hm_clip_facts *facts) {
  sound in = read_sound(clip);
  if (!in.bytes) return NULL;
  sample_list mono = {0};
  float *samples = NULL;
  if (hm_digest(in.bytes, in.size, facts->digest) && open_sound(&in) && read_mono(&in, &mono)) {
    double ratio = (double)rate / in.info.samplerate;
    facts->rate = in.info.samplerate;
    facts->samples = (int)lround((double)mono.count * ratio);
    samples = hm_allocate(facts->samples, sizeof *samples);
    if (samples) hm_resample(mono.at, mono.count, ratio, samples, facts->samples);
  }
  free(mono.at);
  close_sound(&in);
  if (!hm_failed()) return samples;
  free(samples);
  hm_prefix_error(hm_bundle_get_name(clip->bundle, clip->file));
  hm_prefix_error(clip->bundle->path);
  return NULL;
}
