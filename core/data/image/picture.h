/* One decoded image, and the steps from a file's bytes to a square of pixels. */
#pragma once
#include "tensor/error.h"

enum { HM_MOST_PIXELS = 1 << 27 };

typedef struct {
  int height, width, channels; /* 1 or 3 */
  int orientation;             /* EXIF's 2 to 8; anything else is upright */
  uint8_t *pixels;             /* [height, width, channels], for free(), even after a failure */
  double left, top, extent;    /* the image's central square, in these pixels */
} hm_picture;

typedef struct {
  const uint8_t *at;
  size_t size;
} hm_byte_span;

/* `side` is the size that the central square is wanted at; 0 reads the header alone. */
bool hm_decode_png(hm_byte_span file, int side, hm_picture *picture);
bool hm_decode_jpeg(hm_byte_span file, int side, hm_picture *picture);

/* Sets the sizes and the central square, within the limit. */
bool hm_picture_measure(hm_picture *picture, int64_t height, int64_t width, int channels);
/* Makes room for the pixels, at `samples` bytes each. */
bool hm_picture_allocate(hm_picture *picture, int samples);
/* The orientation tag of an EXIF block, or 0. */
int hm_exif_orientation(hm_byte_span tiff);
/* Writes the central square as [side, side, channels], upright. */
bool hm_picture_fit(const hm_picture *picture, int side, int channels, uint8_t *out);
