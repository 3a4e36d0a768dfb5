/* What the decoders share: the size limit, and EXIF's orientation. */
#include "data/image/picture.h"

#include <inttypes.h>
#include <stdlib.h>

bool hm_picture_measure(hm_picture *picture, int64_t height, int64_t width, int channels) {
  if (height < 1 || width < 1 || height > HM_MOST_PIXELS / width)
    return HM_FAIL("it is %" PRId64 " by %" PRId64 ", and an image must have 1 to %d pixels", width,
                   height, HM_MOST_PIXELS);
  picture->height = (int)height;
  picture->width = (int)width;
  picture->channels = channels;
  picture->extent = (double)(height < width ? height : width);
  picture->left = (picture->width - picture->extent) / 2;
  picture->top = (picture->height - picture->extent) / 2;
  return true;
}

bool hm_picture_allocate(hm_picture *picture, int samples) {
  picture->pixels = malloc((size_t)picture->height * picture->width * samples);
  return picture->pixels || HM_FAIL("out of memory");
}

/* 0 beyond the end. */
static size_t number_at(hm_byte_span tiff, size_t offset, size_t bytes) {
  size_t value = 0;
  for (size_t i = 0; i < bytes && offset + bytes <= tiff.size; i++)
    value = value << 8 | tiff.at[offset + (tiff.at[0] == 'M' ? i : bytes - 1 - i)];
  return value;
}

/* header:     "II" or "MM" (the byte order) | 42 | offset of the directory:4
 * directory:  count:2 | count x (tag:2 | type:2 | values:4 | value:4) */
int hm_exif_orientation(hm_byte_span tiff) {
  enum { ORIENTATION = 0x112, ENTRY = 12 };
  size_t directory = number_at(tiff, 4, 4), count = number_at(tiff, directory, 2);
  for (size_t i = 0, entry = directory + 2; i < count && entry < tiff.size; i++, entry += ENTRY)
    if (number_at(tiff, entry, 2) == ORIENTATION) return (int)number_at(tiff, entry + 8, 2);
  return 0;
}
