/* Views of images. The randomness is an input, so a view is a pure function of its draws. */
#include "kernels/augment.h"

#include "tensor/ops/formula.h"

enum { LARGEST_SIDE = 4096 }; /* so that 16.16 coordinates cannot overflow */

static bool augment_shape(const hm_call *call, hm_tensor *out) {
  const hm_tensor *images = call->in[0], *rows = call->in[1], *draws = call->in[4];
  if (!expect_dims("images", images, 4) || !expect_dims("rows", rows, 1)) return false;
  int64_t height = images->size[1], width = images->size[2], channels = images->size[3];
  if (images->dtype != HM_U8 || (channels != 1 && channels != 3))
    return HM_FAIL("'images' must be u8 with 1 or 3 channels, got %s of shape %s",
                   hm_dtype_name(images->dtype), HM_SHAPE(images));
  if (draws && (draws->dims != 2 || draws->size[0] != rows->size[0] ||
                draws->size[1] < HM_FIXED_DRAWS || (draws->size[1] - HM_FIXED_DRAWS) % 2 != 0))
    return HM_FAIL("'draws' must have shape [%" PRId64 ", %d + 2 x operations], got %s",
                   rows->size[0], HM_FIXED_DRAWS, HM_SHAPE(draws));
  out->dtype = HM_F32;
  out->size[0] = rows->size[0];
  return expect_range("height", (double)height, 1, LARGEST_SIDE) &&
         expect_range("width", (double)width, 1, LARGEST_SIDE) &&
         expect_shape("scale", call->in[2], SHAPE(channels)) &&
         expect_shape("shift", call->in[3], SHAPE(channels)) &&
         expect_range("pad", call->attr[0], 0, (double)hm_min(height, width) - 1) &&
         expect_range("flip", call->attr[1], 0, 1) &&
         expect_range("flip_vertical", call->attr[2], 0, 1) &&
         expect_range("cutout", call->attr[3], 0, 1) &&
         expect_range("left_out", call->attr[4], 0, (1 << HM_OPERATIONS) - 1);
}

const hm_op hm_augment_ops[] = {
    /* The given rows of images [N, H, W, C]: cropped from a reflected border, flipped, passed
     * through RandAugment and Cutout, and then times `scale` plus `shift`. Without `draws`, only
     * the last. kernels/augment.h says what each draw decides. */
    {"augment", "images:a rows:i scale:f shift:f draws:f?",
     "pad:i=0 flip:f=0 flip_vertical:f=0 cutout:f=0 left_out:i=0", .shape = augment_shape},
    {0},
};
