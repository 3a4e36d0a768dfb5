/* Views of images, the same to the last bit as the CPU's. A block takes an image from its crop
 * until it is scaled, going back and forth between two buffers. */
#include "kernels/augment.h"

#include "cuda/kernels/kernels.cuh"

enum { LEVELS = 256 };
static_assert((int)LEVELS == (int)THREADS, "a thread for each level");

struct canvas {
  int height, width, channels;
  uint8_t *pixels, *spare;

  __device__ uint8_t at(int x, int y, int c) const {
    return pixels[(y * width + x) * channels + c];
  }

  /* Runs use(x, y, c) for the thread's samples. */
  template <class Use> __device__ void for_samples(Use use) const {
    for (int pixel = threadIdx.x; pixel < height * width; pixel += THREADS)
      for (int y = pixel / width, c = 0; c < channels; c++) use(pixel - y * width, y, c);
  }

  /* Replaces each sample with value_at(x, y, c). */
  template <class Value> __device__ void paint(Value value_at) {
    uint8_t *next = spare;
    for_samples(
        [&](int x, int y, int c) { next[(y * width + x) * channels + c] = value_at(x, y, c); });
    __syncthreads();
    spare = pixels, pixels = next;
  }
};

__device__ static void crop_and_flip(canvas &image, const uint8_t *source, const float *draws,
                                     hm_view_options options) {
  int left = hm_pick(draws[HM_DRAW_LEFT], 2 * options.pad + 1) - options.pad;
  int top = hm_pick(draws[HM_DRAW_TOP], 2 * options.pad + 1) - options.pad;
  bool flip = hm_as_draw(draws[HM_DRAW_FLIP]) < options.flip;
  bool flip_vertical = hm_as_draw(draws[HM_DRAW_FLIP_VERTICAL]) < options.flip_vertical;
  image.paint([&](int x, int y, int c) {
    int row = hm_reflect((flip_vertical ? image.height - 1 - y : y) + top, image.height);
    int column = hm_reflect((flip ? image.width - 1 - x : x) + left, image.width);
    return source[(row * image.width + column) * image.channels + c];
  });
}

/* Autocontrast and equalisation: a table for each channel, made from its histogram. */
__device__ static void spread_levels(canvas &image, bool equalize) {
  __shared__ int table[3][LEVELS];
  int level = threadIdx.x;
  for (int c = 0; c < image.channels; c++) table[c][level] = 0;
  __syncthreads();
  image.for_samples([&](int x, int y, int c) { atomicAdd(&table[c][image.at(x, y, c)], 1); });
  __syncthreads();
  for (int c = 0; c < image.channels; c++) {
    int count = table[c][level], all = 0, below = running_sum(count, all) - count;
    int high = across_block(count ? level : 0, larger());
    int below_high = across_block(count ? below : 0, larger());
    int low = 255 - across_block(count ? 255 - level : 0, larger());
    table[c][level] = equalize ? hm_equalize_level((uint8_t)level, below, below_high)
                               : hm_stretch_level(level, low, high);
  }
  __syncthreads();
  image.paint([&](int x, int y, int c) { return (uint8_t)table[c][image.at(x, y, c)]; });
}

__device__ static uint8_t luma_at(const canvas &image, int x, int y) {
  return hm_luma(image.pixels + (y * image.width + x) * image.channels, image.channels);
}

__device__ static uint8_t mean_luma(const canvas &image) {
  uint32_t total = 0;
  image.for_samples([&](int x, int y, int c) { total += c == 0 ? luma_at(image, x, y) : 0; });
  return hm_mean_level(block_sum(total), image.height * image.width);
}

/* The border stays as it is. */
__device__ static uint8_t smooth_at(const canvas &image, int x, int y, int c) {
  if (x == 0 || y == 0 || x == image.width - 1 || y == image.height - 1) return image.at(x, y, c);
  int around = 0;
  for (int tap = 0; tap < 9; tap++) around += image.at(x + tap % 3 - 1, y + tap / 3 - 1, c);
  return hm_smooth((uint16_t)around, image.at(x, y, c));
}

__device__ static void operate(canvas &image, hm_operation operation, float u) {
  auto fade = [&](auto dull_at) {
    uint16_t factor = hm_enhance_factor(u);
    image.paint([&](int x, int y, int c) {
      return hm_enhance(dull_at(x, y, c), image.at(x, y, c), factor);
    });
  };
  int bits = hm_posterize_bits(u), threshold = hm_solarize_threshold(u);
  switch (operation) {
  case HM_UNCHANGED: return;
  case HM_AUTOCONTRAST:
  case HM_EQUALIZE: return spread_levels(image, operation == HM_EQUALIZE);
  case HM_BRIGHTNESS:
  case HM_CONTRAST: {
    uint8_t level = operation == HM_CONTRAST ? mean_luma(image) : 0;
    return fade([&](int, int, int) { return level; });
  }
  case HM_COLOR: return fade([&](int x, int y, int) { return luma_at(image, x, y); });
  case HM_SHARPNESS: return fade([&](int x, int y, int c) { return smooth_at(image, x, y, c); });
  case HM_POSTERIZE:
    return image.paint([&](int x, int y, int c) { return hm_posterize(image.at(x, y, c), bits); });
  case HM_SOLARIZE:
    return image.paint(
        [&](int x, int y, int c) { return hm_solarize(image.at(x, y, c), threshold); });
  default:
    hm_warp warp = hm_warp_of(operation, u, image.height, image.width);
    image.paint([&](int x, int y, int c) {
      int source = hm_warp_source(warp, x, y, image.height, image.width);
      return source < image.height * image.width ? image.at(source, 0, c) : (uint8_t)0;
    });
  }
}

__device__ static void cut_out(canvas &image, const float *draws, float largest) {
  double side = hm_between(draws[HM_DRAW_CUTOUT_SIDE], 0, largest) * image.width;
  hm_interval across = hm_cutout_interval(draws[HM_DRAW_CUTOUT_X], side, image.width);
  hm_interval down = hm_cutout_interval(draws[HM_DRAW_CUTOUT_Y], side, image.height);
  image.paint([&](int x, int y, int c) {
    bool inside = x >= across.first && x <= across.last && y >= down.first && y <= down.last;
    return inside ? hm_cutout_colour(c, image.channels) : image.at(x, y, c);
  });
}

static bool augment(hm_call *call) {
  const int64_t most_shared = 32 << 10;
  const hm_tensor *tensor = call->in[0];
  uint8_t *images = (uint8_t *)hm_data(tensor);
  indices rows = INDICES("row", call, call->in[1], tensor->size[0]);
  const float *scale = floats(call->in[2]), *shift = floats(call->in[3]);
  const float *all_draws = floats(call->in[4]);
  int64_t draw_count = all_draws ? call->in[4]->size[1] : 0, samples = hm_extent(tensor, 1, 4);
  int64_t count = call->out->size[0], room = all_draws ? 2 * samples : 0;
  uint8_t *buffers = room > most_shared ? scratch<uint8_t>(call, count * room) : nullptr;
  canvas blank = {(int)tensor->size[1], (int)tensor->size[2], (int)tensor->size[3]};
  hm_view_options options = hm_view_options_of(call->attr);
  float *out = floats(call->out);
  return launch<THREADS, 4>({(unsigned)count, buffers ? 0 : (size_t)room}, [=] __device__() {
    int64_t row = rows[blockIdx.x];
    if (row < 0) return;
    canvas image = blank;
    image.pixels = images + row * samples;
    if (all_draws) {
      const float *draws = all_draws + blockIdx.x * draw_count;
      image.pixels = buffers ? buffers + blockIdx.x * room : (uint8_t *)shared_memory();
      image.spare = image.pixels + samples;
      crop_and_flip(image, images + row * samples, draws, options);
      for (int64_t at = HM_FIXED_DRAWS; at < draw_count; at += 2)
        operate(image, hm_pick_operation(draws[at], options.left_out), draws[at + 1]);
      if (options.cutout > 0) cut_out(image, draws, options.cutout);
    }
    for (int i = threadIdx.x; i < samples; i += THREADS) {
      int c = image.channels == 1 ? 0 : i % 3;
      out[blockIdx.x * samples + i] = image.pixels[i] * scale[c] + shift[c];
    }
  });
}

const hm_kernel augment_kernels[] = {{"augment", augment}, {}};
