/* Where each image of a set lies, and reading one of them. */
#include "data/image/set.h"

#include <string.h>

#include "data/bundle.h"
#include "data/digest.h"
#include "data/image/picture.h"
#include "tensor/tensor.h"

enum { SIGNATURE = 4, MOST_FILE_BYTES = 1 << 30 };

static bool is_png(const uint8_t *start) { return memcmp(start, "\x89PNG", 4) == 0; }
static bool is_jpeg(const uint8_t *start) { return memcmp(start, "\xFF\xD8\xFF", 3) == 0; }

bool hm_is_image(const hm_bundle *bundle, int file) {
  uint8_t start[SIGNATURE];
  return hm_bundle_read_part(bundle, file, 0, sizeof start, start) &&
         (is_png(start) || is_jpeg(start));
}

hm_tensor *hm_read_label_bytes(const hm_bundle *bundle, int file, int64_t offset, int64_t stride,
                               int count) {
  hm_clear_error();
  uint8_t block[1 << 16];
  int32_t *labels = hm_allocate(count, sizeof *labels);
  for (int64_t done = 0, taken; done < count && !hm_failed(); done += taken) {
    taken = hm_min(count - done, hm_ceil_div(sizeof block, stride));
    if (hm_bundle_read_part(bundle, file, offset + done * stride, (taken - 1) * stride + 1, block))
      for (int64_t i = 0; i < taken; i++) labels[done + i] = block[i * stride];
  }
  hm_tensor shape = {.dtype = HM_I32, .dims = 1, .size = {count}};
  hm_tensor *result = hm_failed() ? NULL : hm_tensor_upload(&shape, labels);
  free(labels);
  return result;
}

hm_images *hm_images_new(void) {
  hm_clear_error();
  return hm_allocate(1, sizeof(hm_images));
}

void hm_images_release(hm_images *images) {
  if (!images) return;
  hm_loader_release(images->loader);
  for (size_t i = 0; i < images->files.count; i++) hm_bundle_release(images->files.at[i].bundle);
  free(images->files.at);
  free(images);
}

static bool add(hm_images *images, hm_bundle *bundle, int file, hm_image_records records) {
  if (images->loader) return HM_FAIL("images cannot be added once some have been loaded");
  if (!hm_bundle_get_name(bundle, file)) return HM_FAIL("%s has no file %d", bundle->path, file);
  if (records.count > INT32_MAX - images->count) return HM_FAIL("there are too many images");
  if (!HM_PUSH(images->files, (hm_image_file){bundle, file, images->count, records})) return false;
  bundle->references++;
  images->count += records.count;
  return true;
}

bool hm_images_add_files(hm_images *images, hm_bundle *bundle, const int *files, int count) {
  hm_clear_error();
  for (int i = 0; i < count; i++)
    if (!add(images, bundle, files[i], (hm_image_records){.count = 1})) return false;
  return true;
}

/* Puts the file's path before any error. */
static bool name_failure(const hm_bundle *bundle, int file) {
  if (!hm_failed()) return true;
  hm_prefix_error(hm_bundle_get_name(bundle, file));
  hm_prefix_error(bundle->path);
  return false;
}

static int64_t record_bytes(const hm_image_records *records) {
  return (int64_t)records->height * records->width * records->channels;
}

bool hm_images_add_records(hm_images *images, hm_bundle *bundle, int file,
                           const hm_image_records *records) {
  hm_clear_error();
  if (!hm_picture_measure(&(hm_picture){0}, records->height, records->width, records->channels))
    return name_failure(bundle, file);
  int64_t last = (int64_t)(records->height - 1) * records->row_step +
                 (int64_t)(records->width - 1) * records->column_step +
                 (int64_t)(records->channels - 1) * records->channel_step;
  bool sound = (records->channels == 1 || records->channels == 3) && records->count > 0 &&
               (records->row_step | records->column_step | records->channel_step) >= 0 &&
               last < record_bytes(records) && records->stride >= record_bytes(records);
  return sound ? add(images, bundle, file, *records) : HM_FAIL("the records' layout is impossible");
}

int hm_images_count(const hm_images *images) { return images->count; }

static const hm_image_file *file_of(const hm_images *images, int row) {
  size_t low = 0, high = images->files.count;
  while (high - low > 1) {
    size_t middle = (low + high) / 2;
    if (images->files.at[middle].first < row) low = middle;
    else high = middle;
  }
  return row >= 1 && row <= images->count ? &images->files.at[low] : NULL;
}

const char *hm_images_get_name(const hm_images *images, int row) {
  const hm_image_file *file = file_of(images, row);
  return file ? hm_bundle_get_name(file->bundle, file->file) : NULL;
}

/* A row's bytes as they are stored, for free(). */
static uint8_t *read_stored(const hm_image_file *file, int row, size_t *size) {
  const hm_image_records *records = &file->records;
  if (records->stride == 0) {
    if (hm_bundle_size(file->bundle, file->file) <= MOST_FILE_BYTES)
      return (uint8_t *)hm_bundle_read(file->bundle, file->file, size);
    hm_record_error("an image file may have at most 1 GiB");
    name_failure(file->bundle, file->file);
    return NULL;
  }
  *size = record_bytes(records);
  uint8_t *bytes = hm_allocate(*size, 1);
  int64_t offset = records->offset + (row - 1 - file->first) * records->stride;
  if (bytes && hm_bundle_read_part(file->bundle, file->file, offset, *size, bytes)) return bytes;
  free(bytes);
  return NULL;
}

static void interleave(const uint8_t *bytes, hm_image_records layout, uint8_t *restrict out) {
  for (int y = 0; y < layout.height; y++, out += layout.width * layout.channels) {
    for (int c = 0; c < layout.channels; c++) {
      const uint8_t *from = bytes + y * layout.row_step + c * layout.channel_step;
      for (int x = 0; x < layout.width; x++)
        out[x * layout.channels + c] = from[x * layout.column_step];
    }
  }
}

/* A `side` of 0 asks only for the sizes. */
static bool read_picture(const hm_images *images, int row, int side, hm_picture *picture) {
  hm_clear_error();
  const hm_image_file *file = file_of(images, row);
  if (!file) return HM_FAIL("row %d is outside 1..%d", row, images->count);
  const hm_image_records *records = &file->records;
  if (records->stride)
    hm_picture_measure(picture, records->height, records->width, records->channels);
  if (records->stride && side == 0) return true;
  size_t size;
  uint8_t *bytes = read_stored(file, row, &size);
  if (!bytes) return false;
  if (records->stride) {
    if (hm_picture_allocate(picture, records->channels))
      interleave(bytes, *records, picture->pixels);
  } else if (size >= SIGNATURE && is_png(bytes)) {
    hm_decode_png((hm_byte_span){bytes, size}, side, picture);
  } else if (size >= SIGNATURE && is_jpeg(bytes)) {
    hm_decode_jpeg((hm_byte_span){bytes, size}, side, picture);
  } else {
    hm_record_error(size ? "it is neither a PNG nor a JPEG" : "the file is empty");
  }
  free(bytes);
  return name_failure(file->bundle, file->file);
}

bool hm_images_decode(const hm_images *images, int row, int side, int channels, uint8_t *out) {
  hm_picture picture = {0};
  bool done =
      read_picture(images, row, side, &picture) && hm_picture_fit(&picture, side, channels, out);
  free(picture.pixels);
  return done;
}

bool hm_images_shape(const hm_images *images, int row, hm_image_shape *shape) {
  hm_picture picture = {0};
  bool done = read_picture(images, row, 0, &picture);
  *shape = (hm_image_shape){picture.height, picture.width, picture.channels};
  return done;
}

int hm_images_channels(const hm_images *images) {
  hm_image_shape shape = {.channels = 1};
  for (size_t i = 0; i < images->files.count && shape.channels == 1; i++)
    if (!hm_images_shape(images, images->files.at[i].first + 1, &shape)) return 0;
  return shape.channels;
}

bool hm_images_digest(const hm_images *images, double most_bytes, char *hex) {
  hm_clear_error();
  EVP_MD_CTX *digest = hm_digest_start();
  if (!digest) return false;
  double total = 0;
  for (size_t i = 0; i < images->files.count; i++) {
    double size = hm_bundle_size(images->files.at[i].bundle, images->files.at[i].file);
    EVP_DigestUpdate(digest, &size, sizeof size);
    total += size;
  }
  int64_t every = 1 + (int64_t)(total / (most_bytes > 1 ? most_bytes : 1));
  for (int64_t row = 1; row <= images->count && !hm_failed(); row += every) {
    size_t size;
    uint8_t *bytes = read_stored(file_of(images, (int)row), (int)row, &size);
    if (bytes) EVP_DigestUpdate(digest, bytes, size);
    free(bytes);
  }
  hm_digest_finish(digest, hex);
  return !hm_failed();
}
