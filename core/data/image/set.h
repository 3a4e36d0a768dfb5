/* A set of images, as the loader sees it. */
#pragma once
#include "data/array.h"

typedef struct hm_loader hm_loader;

/* Rows [first, first + records.count) of the set, counted from 0. */
typedef struct {
  hm_bundle *bundle;
  int file, first;
  hm_image_records records; /* a stride of 0 means one PNG or JPEG */
} hm_image_file;

struct hm_images {
  HM_ARRAY(hm_image_file) files;
  int count;
  hm_loader *loader; /* NULL until the first load; no rows are added after it */
};

/* Writes [side, side, channels]. Any thread may call it. */
bool hm_images_decode(const hm_images *images, int row, int side, int channels, uint8_t *out);
void hm_loader_release(hm_loader *loader);
