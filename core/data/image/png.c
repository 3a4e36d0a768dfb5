/* PNG through libpng. Samples are taken as stored, without gamma; alpha is laid over white. */
#include <png.h>
#include <stdlib.h>
#include <string.h>

#include "data/image/picture.h"
#include "tensor/tensor.h"

static void fail(png_structp png, const char *message) {
  hm_record_error("damaged PNG: %s", message);
  png_longjmp(png, 1);
}

static void ignore(png_structp png, const char *message) {
  (void)png;
  (void)message;
}

static void take_bytes(png_structp png, png_bytep out, size_t count) {
  hm_byte_span *rest = png_get_io_ptr(png);
  if (count > rest->size) png_error(png, "it is cut short");
  memcpy(out, rest->at, count);
  *rest = (hm_byte_span){rest->at + count, rest->size - count};
}

static void lay_over_white(hm_picture *picture) {
  const uint8_t *from = picture->pixels;
  uint8_t *to = picture->pixels;
  int channels = picture->channels;
  for (int i = 0; i < picture->height * picture->width; i++, from += channels + 1) {
    int alpha = from[channels];
    for (int c = 0; c < channels; c++) *to++ = (from[c] * alpha + 255 * (255 - alpha) + 127) / 255;
  }
}

static void read_picture(png_structp png, png_infop info, int side, hm_picture *picture) {
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_read_info(png, info);
  int channels = png_get_color_type(png, info) & PNG_COLOR_MASK_COLOR ? 3 : 1;
  if (!hm_picture_measure(picture, png_get_image_height(png, info), png_get_image_width(png, info),
                          channels) ||
      side == 0)
    return;
  png_set_expand(png);
  png_set_scale_16(png);
  int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  int samples = png_get_channels(png, info);
  if (!hm_picture_allocate(picture, samples)) return;
  for (int pass = 0; pass < passes; pass++)
    for (size_t y = 0; y < (size_t)picture->height; y++)
      png_read_row(png, picture->pixels + y * picture->width * samples, NULL);
  png_read_end(png, info);
  if (samples > channels) lay_over_white(picture);
  png_bytep exif;
  png_uint_32 size;
  if (png_get_eXIf_1(png, info, &size, &exif))
    picture->orientation = hm_exif_orientation((hm_byte_span){exif, size});
}

bool hm_decode_png(hm_byte_span file, int side, hm_picture *picture) {
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, fail, ignore);
  png_infop info = png_create_info_struct(png);
  if (!info) {
    hm_record_error("out of memory");
  } else if (setjmp(png_jmpbuf(png)) == 0) {
    png_set_read_fn(png, &file, take_bytes);
    read_picture(png, info, side, picture);
  }
  png_destroy_read_struct(&png, &info, NULL);
  return !hm_failed();
}

char *hm_png_encode(hm_tensor *pixels, size_t *size) {
  hm_clear_error();
  if (pixels->dtype != HM_U8 || pixels->dims != 3 ||
      (pixels->size[2] != 1 && pixels->size[2] != 3) || hm_count(pixels) > HM_MOST_PIXELS) {
    hm_record_error("a PNG needs u8 pixels of shape [H, W, 1 or 3], at most %d, got %s of shape %s",
                    HM_MOST_PIXELS, hm_dtype_name(pixels->dtype), HM_SHAPE(pixels));
    return NULL;
  }
  png_image image = {.version = PNG_IMAGE_VERSION,
                     .height = pixels->size[0],
                     .width = pixels->size[1],
                     .format = pixels->size[2] == 3 ? PNG_FORMAT_RGB : PNG_FORMAT_GRAY};
  *size = PNG_IMAGE_PNG_SIZE_MAX(image);
  void *samples = hm_tensor_download(pixels);
  char *file = samples ? hm_allocate(*size, 1) : NULL;
  if (file && !png_image_write_to_memory(&image, file, size, 0, samples, 0, NULL)) {
    hm_record_error("cannot make a PNG: %s", image.message);
    free(file);
    file = NULL;
  }
  free(samples);
  return file;
}
