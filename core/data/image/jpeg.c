/* JPEG through libjpeg-turbo, at the smallest of 1/8, 1/4, 1/2 and full size that is enough. */
#include <stdio.h> /* before jpeglib.h, which needs it */

#include <jerror.h>
#include <jpeglib.h>
#include <setjmp.h>
#include <string.h>

#include "data/image/picture.h"

enum { MOST_SCANS = 500 }; /* each scan of a progressive file costs a pass over the image */

static void fail(j_common_ptr jpeg) {
  char message[JMSG_LENGTH_MAX];
  jpeg->err->format_message(jpeg, message);
  hm_record_error("damaged JPEG: %s", message);
  longjmp(*(jmp_buf *)jpeg->client_data, 1);
}

/* libjpeg only warns where pixels are lost, and makes them up. */
static void judge_warning(j_common_ptr jpeg, int level) {
  int code = jpeg->err->msg_code;
  if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR &&
      code != JWRN_ADOBE_XFORM && code != JWRN_NOT_SEQUENTIAL)
    fail(jpeg);
}

static void count_scans(j_common_ptr jpeg) {
  if (((j_decompress_ptr)jpeg)->input_scan_number <= MOST_SCANS) return;
  hm_record_error("the JPEG has over %d scans", MOST_SCANS);
  fail(jpeg);
}

static int orientation_of(j_decompress_ptr jpeg) {
  static const char EXIF[6] = "Exif";
  for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker; marker = marker->next)
    if (marker->data_length > sizeof EXIF && memcmp(marker->data, EXIF, sizeof EXIF) == 0)
      return hm_exif_orientation(
          (hm_byte_span){marker->data + sizeof EXIF, marker->data_length - sizeof EXIF});
  return 0;
}

/* Files store 255 minus each ink, as Adobe's programs do, so red is cyan x black. */
static void inks_to_light(hm_picture *picture) {
  const uint8_t *from = picture->pixels;
  uint8_t *to = picture->pixels;
  for (int i = 0; i < picture->height * picture->width; i++, from += 4) {
    int black = from[3];
    for (int c = 0; c < 3; c++) *to++ = (from[c] * black + 127) / 255;
  }
}

static void read_picture(j_decompress_ptr jpeg, int side, hm_picture *picture) {
  jpeg_save_markers(jpeg, JPEG_APP0 + 1, 0xFFFF);
  jpeg_read_header(jpeg, TRUE);
  int samples = jpeg->num_components, shrink = 1;
  if (samples != 1 && samples != 3 && samples != 4) {
    hm_record_error("the JPEG has %d components, and only 1, 3 and 4 have a meaning", samples);
    return;
  }
  if (!hm_picture_measure(picture, jpeg->image_height, jpeg->image_width, samples == 1 ? 1 : 3) ||
      side == 0)
    return;
  picture->orientation = orientation_of(jpeg);
  while (shrink < 8 && picture->extent >= 2 * shrink * side) shrink *= 2;
  jpeg->scale_num = 1;
  jpeg->scale_denom = shrink;
  jpeg_start_decompress(jpeg);
  picture->height = (int)jpeg->output_height;
  picture->width = (int)jpeg->output_width;
  picture->left /= shrink;
  picture->top /= shrink;
  picture->extent /= shrink;
  if (!hm_picture_allocate(picture, samples)) return;
  while (jpeg->output_scanline < jpeg->output_height) {
    JSAMPROW row = picture->pixels + (size_t)jpeg->output_scanline * picture->width * samples;
    jpeg_read_scanlines(jpeg, &row, 1);
  }
  if (samples == 4) inks_to_light(picture);
}

bool hm_decode_jpeg(hm_byte_span file, int side, hm_picture *picture) {
  jmp_buf escape;
  struct jpeg_error_mgr errors;
  struct jpeg_progress_mgr progress = {.progress_monitor = count_scans};
  struct jpeg_decompress_struct jpeg = {.err = jpeg_std_error(&errors), .client_data = &escape};
  errors.error_exit = fail;
  errors.emit_message = judge_warning;
  if (setjmp(escape) == 0) {
    jpeg_create_decompress(&jpeg);
    jpeg.progress = &progress;
    jpeg_mem_src(&jpeg, file.at, file.size);
    read_picture(&jpeg, side, picture);
  }
  jpeg_destroy_decompress(&jpeg);
  return !hm_failed();
}
