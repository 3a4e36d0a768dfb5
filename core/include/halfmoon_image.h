/* Sets of images that lie in bundles, decoded on demand. Part of halfmoon.h. Rows count from 1. */
typedef struct hm_images hm_images;

/* Raw images at even distances in one file. All distances are in bytes. */
typedef struct {
  int64_t offset, stride;
  int count, height, width, channels;
  int row_step, column_step, channel_step;
} hm_image_records;

typedef struct {
  int height, width, channels;
} hm_image_shape;

/* Whether a file starts as a PNG or a JPEG does. */
bool hm_is_image(const hm_bundle *bundle, int file);
/* [count] i32: the bytes at offset, offset + stride, ... */
hm_tensor *hm_read_label_bytes(const hm_bundle *bundle, int file, int64_t offset, int64_t stride,
                               int count);

hm_images *hm_images_new(void);
void hm_images_release(hm_images *images);
/* These add rows, and keep the bundle alive. Files are PNG or JPEG, told apart by content. */
bool hm_images_add_files(hm_images *images, hm_bundle *bundle, const int *files, int count);
bool hm_images_add_records(hm_images *images, hm_bundle *bundle, int file,
                           const hm_image_records *records);
int hm_images_count(const hm_images *images);
/* The name of the file that holds a row; NULL outside the set. */
const char *hm_images_get_name(const hm_images *images, int row);
/* As stored, with 1 channel for grey and 3 for any colour. */
bool hm_images_shape(const hm_images *images, int row, hm_image_shape *shape);
/* 1 if every image is grey, else 3; 0 on failure. */
int hm_images_channels(const hm_images *images);
/* SHA-256 of every row's size and of the stored bytes of evenly spaced rows, about `most_bytes` of
 * them. */
bool hm_images_digest(const hm_images *images, double most_bytes, char *hex);

/* [B, side, side, channels] u8: the central square of each of the rows [B], upright and resized. */
hm_tensor *hm_images_load(hm_images *images, hm_tensor *rows, int side, int channels);
/* Starts on other threads what the same call of hm_images_load() will want. */
bool hm_images_prefetch(hm_images *images, hm_tensor *rows, int side, int channels);

/* The bytes of a PNG file of pixels [H, W, 1 or 3] u8, for free(). */
char *hm_png_encode(hm_tensor *pixels, size_t *size);
