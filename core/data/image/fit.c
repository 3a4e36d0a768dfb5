/* From a decoded picture to a square: Pillow's antialiased bilinear resize of the central square,
 * then EXIF's turn and the change between grey and colour. */
#include <stdlib.h>

#include "data/image/picture.h"
#include "kernels/pixel.h"
#include "tensor/tensor.h"

/* Output i is the sum over t < taps of weight[i, t] x input[first[i] + t]. */
typedef struct {
  int taps;
  int *first;
  float *weight;
} filter;

/* A triangle as wide as two output pixels, or two input pixels if those are larger. */
static filter triangle(double start, double extent, int inputs, int outputs) {
  double scale = extent / outputs, radius = fmax(scale, 1);
  filter made = {.taps = (int)hm_min((int64_t)ceil(2 * radius), inputs)};
  made.first = hm_allocate(outputs, sizeof(int));
  made.weight = hm_allocate((size_t)outputs * made.taps, sizeof(float));
  for (int i = 0; i < outputs && !hm_failed(); i++) {
    double centre = start + (i + 0.5) * scale;
    int first = (int)hm_min(hm_max((int64_t)(centre - radius + 0.5), 0), inputs - made.taps);
    float *weight = made.weight + (size_t)i * made.taps, total = 0;
    for (int t = 0; t < made.taps; t++) {
      double height = 1 - fabs(first + t + 0.5 - centre) / radius;
      total += weight[t] = height > 0 ? (float)height : 0;
    }
    for (int t = 0; t < made.taps; t++) weight[t] /= total;
    made.first[i] = first;
  }
  return made;
}

/* line [count] = the weighted sum of `taps` rows, taken two at a time. */
static void blend_rows(const uint8_t *rows, size_t stride, const float *weight, int taps, int count,
                       float *restrict line) {
  memset(line, 0, count * sizeof *line);
  for (int t = 0; t < taps; t += 2) {
    bool pair = t + 1 < taps;
    const uint8_t *upper = rows + t * stride, *lower = pair ? upper + stride : upper;
    float a = weight[t], b = pair ? weight[t + 1] : 0;
    for (int i = 0; i < count; i++) line[i] += a * upper[i] + b * lower[i];
  }
}

/* A pixel is one vector. Its spare lanes read, and write over, the pixels that follow. */
typedef float lanes __attribute__((vector_size(16), aligned(4)));

static void blend_columns(const float *line, filter across, int side, int channels, float *out) {
  for (int x = 0; x < side; x++) {
    const float *from = line + (across.first[x] - across.first[0]) * channels;
    lanes total = {0.5F, 0.5F, 0.5F, 0.5F};
    for (int t = 0; t < across.taps; t++)
      total += across.weight[x * across.taps + t] * *(const lanes *)(from + t * channels);
    *(lanes *)(out + x * channels) = total;
  }
}

static bool resize(const hm_picture *picture, int side, uint8_t *restrict out) {
  int channels = picture->channels, length = side * channels;
  filter down = triangle(picture->top, picture->extent, picture->height, side);
  filter across = triangle(picture->left, picture->extent, picture->width, side);
  int used = hm_failed() ? 0 : (across.first[side - 1] + across.taps - across.first[0]) * channels;
  float *line = hm_allocate(used + 4, sizeof(float)), *row = hm_allocate(length + 4, sizeof(float));
  size_t stride = (size_t)picture->width * channels;
  bool ready = !hm_failed();
  for (int y = 0; y < side && ready; y++) {
    blend_rows(picture->pixels + down.first[y] * stride + across.first[0] * channels, stride,
               down.weight + (size_t)y * down.taps, down.taps, used, line);
    blend_columns(line, across, side, channels, row);
    for (int i = 0; i < length; i++) out[y * length + i] = (uint8_t)(int)row[i];
  }
  free(down.first);
  free(down.weight);
  free(across.first);
  free(across.weight);
  free(line);
  free(row);
  return ready;
}

static void turn_and_convert(const uint8_t *square, int stored, int orientation, int side,
                             int channels, uint8_t *out) {
  bool transposed = orientation >= 5 && orientation <= 8;
  bool from_right = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  for (int y = 0; y < side; y++) {
    for (int x = 0; x < side; x++, out += channels) {
      int row = transposed ? x : y, column = transposed ? y : x;
      row = from_bottom ? side - 1 - row : row;
      column = from_right ? side - 1 - column : column;
      const uint8_t *pixel = square + (row * side + column) * stored;
      for (int c = 0; c < channels; c++)
        out[c] = stored == channels ? pixel[c] : hm_luma(pixel, stored);
    }
  }
}

bool hm_picture_fit(const hm_picture *picture, int side, int channels, uint8_t *out) {
  bool as_stored = picture->orientation <= 1 && picture->channels == channels;
  size_t bytes = (size_t)side * side * picture->channels;
  uint8_t *square = as_stored ? out : hm_allocate(bytes, 1);
  if (!square) return false;
  if (picture->height == side && picture->width == side) memcpy(square, picture->pixels, bytes);
  else resize(picture, side, square);
  if (!as_stored) {
    turn_and_convert(square, picture->channels, picture->orientation, side, channels, out);
    free(square);
  }
  return !hm_failed();
}
