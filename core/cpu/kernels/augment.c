/* Views of images. An image stays u8, and in cache, from its crop until it is scaled. The functions
 * are inlined into one copy for grey and one for colour, so `channels` is a constant in every loop.
 */
#include "kernels/augment.h"

#include "cpu/kernels/kernels.h"

enum { LEVELS = 256, SLACK = 64 };

typedef struct {
  int height, width, channels;
  uint8_t *pixels, *spare; /* each has SLACK more bytes than the image */
  void *line;              /* 4 bytes for each sample of a row */
} canvas;

HM_INLINE int pixel_count(const canvas *image) { return image->height * image->width; }
HM_INLINE int row_length(const canvas *image) { return image->width * image->channels; }

HM_INLINE void take_spare(canvas *image) {
  uint8_t *old = image->pixels;
  image->pixels = image->spare;
  image->spare = old;
}

/* Copies a colour pixel as 4 bytes, so it spills into the next one. */
HM_INLINE void spill_pixel(uint8_t *to, const uint8_t *from, int channels) {
  memcpy(to, from, channels == 1 ? 1 : 4);
}

HM_INLINE void crop_and_flip(canvas *image, const uint8_t *source, const float *draws,
                             hm_view_options options) {
  int height = image->height, width = image->width, channels = image->channels;
  int left = hm_pick(draws[HM_DRAW_LEFT], 2 * options.pad + 1) - options.pad;
  int top = hm_pick(draws[HM_DRAW_TOP], 2 * options.pad + 1) - options.pad;
  bool flip = hm_as_draw(draws[HM_DRAW_FLIP]) < options.flip;
  bool flip_vertical = hm_as_draw(draws[HM_DRAW_FLIP_VERTICAL]) < options.flip_vertical;
  int first = left < 0 ? -left : 0, last = left > 0 ? width - left : width;
  for (int y = 0; y < height; y++) {
    int row = hm_reflect((flip_vertical ? height - 1 - y : y) + top, height);
    const uint8_t *from = source + row * row_length(image);
    uint8_t *out = image->pixels + y * row_length(image), *to = flip ? image->line : out;
    for (int x = 0; x < first; x++)
      memcpy(to + x * channels, from + hm_reflect(x + left, width) * channels, channels);
    memcpy(to + first * channels, from + (first + left) * channels, (last - first) * channels);
    for (int x = last; x < width; x++)
      memcpy(to + x * channels, from + hm_reflect(x + left, width) * channels, channels);
    for (int x = 0; x < width && flip; x++)
      spill_pixel(out + x * channels, to + (width - 1 - x) * channels, channels);
  }
}

HM_INLINE void look_up(canvas *image, uint8_t table[][LEVELS]) {
  uint8_t *restrict pixels = image->pixels;
  int count = pixel_count(image), channels = image->channels;
  for (int i = 0; i < count; i++, pixels += channels)
    for (int c = 0; c < channels; c++) pixels[c] = table[c][pixels[c]];
}

HM_INLINE void autocontrast(canvas *image) {
  int length = row_length(image), channels = image->channels;
  uint8_t *restrict least = image->line, *restrict most = least + length, table[3][LEVELS];
  memset(least, 255, length);
  memset(most, 0, length);
  for (int y = 0; y < image->height; y++) {
    const uint8_t *row = image->pixels + y * length;
    for (int i = 0; i < length; i++) {
      least[i] = row[i] < least[i] ? row[i] : least[i];
      most[i] = row[i] > most[i] ? row[i] : most[i];
    }
  }
  for (int c = 0; c < channels; c++) {
    int low = 255, high = 0;
    for (int i = c; i < length; i += channels) {
      low = least[i] < low ? least[i] : low;
      high = most[i] > high ? most[i] : high;
    }
    for (int v = 0; v < LEVELS; v++) table[c][v] = hm_stretch_level(v, low, high);
  }
  look_up(image, table);
}

HM_INLINE void equalize(canvas *image) {
  int count = pixel_count(image), channels = image->channels;
  uint32_t histogram[3][LEVELS] = {0};
  uint8_t table[3][LEVELS];
  for (int i = 0; i < count; i++)
    for (int c = 0; c < channels; c++) histogram[c][image->pixels[i * channels + c]]++;
  for (int c = 0; c < channels; c++) {
    int highest = LEVELS - 1;
    while (highest > 0 && histogram[c][highest] == 0) highest--;
    uint32_t below_highest = count - histogram[c][highest], below = 0;
    for (int v = 0; v <= highest; below += histogram[c][v++])
      table[c][v] = hm_equalize_level(v, below, below_highest);
  }
  look_up(image, table);
}

HM_INLINE void fade_to_level(canvas *image, uint8_t level, uint16_t factor) {
  uint8_t *pixels = image->pixels;
  int count = pixel_count(image) * image->channels;
  for (int i = 0; i < count; i++) pixels[i] = hm_enhance(level, pixels[i], factor);
}

HM_INLINE void fade_to_spare(canvas *image, uint16_t factor) {
  uint8_t *restrict pixels = image->pixels, *restrict dull = image->spare;
  int count = pixel_count(image) * image->channels;
  for (int i = 0; i < count; i++) pixels[i] = hm_enhance(dull[i], pixels[i], factor);
}

HM_INLINE uint8_t mean_luma(const canvas *image) {
  uint32_t total = 0, count = pixel_count(image);
  for (size_t i = 0; i < count; i++)
    total += hm_luma(image->pixels + i * image->channels, image->channels);
  return hm_mean_level(total, count);
}

HM_INLINE void grey_to_spare(canvas *image) {
  uint8_t *restrict pixels = image->pixels, *restrict grey = image->spare;
  int count = pixel_count(image), channels = image->channels;
  for (int i = 0; i < count; i++) {
    uint8_t luma = hm_luma(pixels + i * channels, channels);
    for (int c = 0; c < channels; c++) grey[i * channels + c] = luma;
  }
}

/* The border stays as it is. The inner rows are smoothed as one line, and their ends put back. */
HM_INLINE void smooth_to_spare(canvas *image) {
  uint8_t *restrict pixels = image->pixels, *restrict smooth = image->spare;
  int length = row_length(image), channels = image->channels, end = (image->height - 1) * length;
  for (int i = length + channels; i < end - channels; i++) {
    uint16_t around = 0;
    for (int y = -1; y <= 1; y++)
      for (int x = -1; x <= 1; x++) around += pixels[i + y * length + x * channels];
    smooth[i] = hm_smooth(around, pixels[i]);
  }
  memcpy(smooth, pixels, length);
  memcpy(smooth + end, pixels + end, length);
  for (int i = length; i <= end; i += length)
    memcpy(smooth + i - channels, pixels + i - channels, 2 * channels);
}

/* Nearest neighbour. What comes from outside reads a black pixel after the last. */
HM_INLINE void apply_warp(canvas *image, hm_warp warp) {
  int height = image->height, width = image->width, channels = image->channels;
  int32_t *restrict source = image->line;
  memset(image->pixels + pixel_count(image) * channels, 0, 4);
  for (int y = 0; y < height; y++) {
    uint8_t *out = image->spare + y * row_length(image);
    for (int x = 0; x < width; x++)
      source[x] = channels * hm_warp_source(warp, x, y, height, width);
    for (int x = 0; x < width; x++)
      spill_pixel(out + x * channels, image->pixels + source[x], channels);
  }
  take_spare(image);
}

HM_INLINE void operate(canvas *image, hm_operation operation, float u) {
  uint8_t *pixels = image->pixels;
  int count = pixel_count(image) * image->channels;
  int bits = hm_posterize_bits(u), threshold = hm_solarize_threshold(u);
  switch (operation) {
  case HM_UNCHANGED: break;
  case HM_AUTOCONTRAST: autocontrast(image); break;
  case HM_EQUALIZE: equalize(image); break;
  case HM_BRIGHTNESS: fade_to_level(image, 0, hm_enhance_factor(u)); break;
  case HM_CONTRAST: fade_to_level(image, mean_luma(image), hm_enhance_factor(u)); break;
  case HM_COLOR:
    grey_to_spare(image);
    fade_to_spare(image, hm_enhance_factor(u));
    break;
  case HM_SHARPNESS:
    smooth_to_spare(image);
    fade_to_spare(image, hm_enhance_factor(u));
    break;
  case HM_POSTERIZE:
    for (int i = 0; i < count; i++) pixels[i] = hm_posterize(pixels[i], bits);
    break;
  case HM_SOLARIZE:
    for (int i = 0; i < count; i++) pixels[i] = hm_solarize(pixels[i], threshold);
    break;
  default: apply_warp(image, hm_warp_of(operation, u, image->height, image->width));
  }
}

HM_INLINE void cut_out(canvas *image, const float *draws, float largest) {
  double side = hm_between(draws[HM_DRAW_CUTOUT_SIDE], 0, largest) * image->width;
  hm_interval across = hm_cutout_interval(draws[HM_DRAW_CUTOUT_X], side, image->width);
  hm_interval down = hm_cutout_interval(draws[HM_DRAW_CUTOUT_Y], side, image->height);
  for (int y = down.first; y <= down.last; y++) {
    uint8_t *row = image->pixels + y * row_length(image);
    for (int x = across.first; x <= across.last; x++)
      for (int c = 0; c < image->channels; c++)
        row[x * image->channels + c] = hm_cutout_colour(c, image->channels);
  }
}

/* `scale` and `shift` repeat the channels' values along this many samples. */
enum { PERIOD = 192 };

typedef struct {
  const hm_call *call;
  uint8_t *scratch; /* for each worker: a line, then two images */
  size_t line_bytes, image_bytes;
  float scale[PERIOD], shift[PERIOD];
} view_job;

HM_INLINE void standardise(const view_job *job, const uint8_t *pixels, int count,
                           float *restrict out) {
  int done = 0;
  for (; done + PERIOD <= count; done += PERIOD)
    for (int i = 0; i < PERIOD; i++)
      out[done + i] = pixels[done + i] * job->scale[i] + job->shift[i];
  for (int i = 0; done + i < count; i++)
    out[done + i] = pixels[done + i] * job->scale[i] + job->shift[i];
}

HM_INLINE void make_views(const view_job *job, hm_range range, int channels) {
  const hm_call *call = job->call;
  const hm_tensor *images = call->in[0], *all_draws = call->in[4];
  const int32_t *rows = hm_data(call->in[1]);
  hm_view_options options = hm_view_options_of(call->attr);
  uint8_t *line = job->scratch + range.worker * (job->line_bytes + 2 * job->image_bytes);
  canvas image = {(int)images->size[1],
                  (int)images->size[2],
                  channels,
                  line + job->line_bytes,
                  line + job->line_bytes + job->image_bytes,
                  line};
  int64_t count = (int64_t)pixel_count(&image) * channels;
  for (int64_t b = range.first; b < range.last; b++) {
    const uint8_t *pixels = (const uint8_t *)hm_data(images) + (rows[b] - 1) * count;
    if (all_draws) {
      const float *draws = (const float *)hm_data(all_draws) + b * all_draws->size[1];
      crop_and_flip(&image, pixels, draws, options);
      for (int64_t at = HM_FIXED_DRAWS; at < all_draws->size[1]; at += 2)
        operate(&image, hm_pick_operation(draws[at], options.left_out), draws[at + 1]);
      if (options.cutout > 0) cut_out(&image, draws, options.cutout);
      pixels = image.pixels;
    }
    standardise(job, pixels, (int)count, (float *)hm_data(call->out) + b * count);
  }
}

static void grey_views(const void *job, hm_range range) { make_views(job, range, 1); }
static void colour_views(const void *job, hm_range range) { make_views(job, range, 3); }

static size_t with_slack(int64_t bytes) { return (hm_ceil_div(bytes, SLACK) + 1) * SLACK; }

static bool augment(hm_call *call) {
  const hm_tensor *images = call->in[0];
  const float *scale = hm_data(call->in[2]), *shift = hm_data(call->in[3]);
  int64_t samples = hm_extent(images, 1, 4), channels = images->size[3];
  view_job job = {call, .line_bytes = with_slack(4 * hm_extent(images, 2, 4)),
                  .image_bytes = with_slack(samples)};
  job.scratch = hm_scratch(call, hm_threads() * (job.line_bytes + 2 * job.image_bytes));
  if (!job.scratch || !check_indices("row", call->in[1], 1, images->size[0])) return false;
  for (int i = 0; i < PERIOD; i++) {
    job.scale[i] = scale[i % channels];
    job.shift[i] = shift[i % channels];
  }
  double image_ns = 0.5 * (double)samples;
  hm_parallel(call->out->size[0], hm_grain(image_ns), image_ns,
              channels == 1 ? grey_views : colour_views, &job);
  return true;
}

const hm_kernel ISA(hm_augment_kernels)[] = {
    {"augment", .forward = augment},
    {0},
};
