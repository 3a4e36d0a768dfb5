/* Sets of sounds that lie in bundles, and views of them. Part of halfmoon.h. Rows count from 1. */
typedef struct hm_clips hm_clips;

typedef struct {
  int rate, bands;   /* of every clip once it is loaded, and of its mel spectrogram */
  double held_bytes; /* of samples; clips past this are decoded again when a wave is wanted */
} hm_clip_format;

typedef struct {
  int rate;        /* in the file */
  int samples;     /* once it is loaded */
  char digest[65]; /* SHA-256 of the file */
} hm_clip_facts;

/* Each range is drawn evenly; all zero gives the middle of the clip as it is. */
typedef struct {
  int samples, frames; /* the window's length, as a wave and as a spectrogram */
  double range;        /* dB of a spectrogram, below the clip's loudest cell */
  double shift;        /* +- this share of the window, beyond the room that the clip leaves */
  double gain;         /* +- dB */
  double pitch;        /* +- semitones */
  double speed;        /* a factor within (1 + speed)^+-1 */
  double time_mask;    /* up to this share of the window */
  double band_mask;    /* up to this share of the bands; this and the next are not for waves */
  double equaliser;    /* +- dB, for each of three cosines across the bands */
} hm_clip_view;

enum { HM_CLIP_DRAWS = 11 };

/* Decodes file `files[i]` of `bundles[i]` for each i, and keeps the bundles alive. */
hm_clips *hm_clips_load(hm_bundle *const *bundles, const int *files, int count,
                        const hm_clip_format *format);
void hm_clips_release(hm_clips *clips);
/* NULL outside the set. */
const hm_clip_facts *hm_clips_get_facts(const hm_clips *clips, int row);

/* Views of the rows [B], from draws [B, HM_CLIP_DRAWS] in [0, 1). Draws of 0.5 change nothing but
 * the masks. The result is f32 on the host: [B, frames, bands] or [B, samples]. */
hm_tensor *hm_clips_mel(const hm_clips *clips, hm_tensor *rows, hm_tensor *draws,
                        const hm_clip_view *view);
hm_tensor *hm_clips_wave(const hm_clips *clips, hm_tensor *rows, hm_tensor *draws,
                         const hm_clip_view *view);
