"""USB's image pipeline in Pillow, as a function of the draws that halfmoon's `augment` op takes."""

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageOps


def between(u, low, high):
    return low + (high - low) * u


def enhancer(kind):
    """The factor is 0.05 to 0.95, in 256ths."""
    return lambda image, u: kind(image).enhance((13 + int(231 * u)) / 256)


def affine(matrix):
    return lambda image, u: image.transform(image.size, Image.AFFINE, matrix(between(u, -0.3, 0.3), *image.size))


OPERATIONS = {
    "autocontrast": lambda image, u: ImageOps.autocontrast(image),
    "brightness": enhancer(ImageEnhance.Brightness),
    "color": enhancer(ImageEnhance.Color),
    "contrast": enhancer(ImageEnhance.Contrast),
    "equalize": lambda image, u: ImageOps.equalize(image),
    "identity": lambda image, u: image,
    "posterize": lambda image, u: ImageOps.posterize(image, int(between(u, 4, 8))),
    "rotate": lambda image, u: image.rotate(between(u, -30, 30)),
    "sharpness": enhancer(ImageEnhance.Sharpness),
    "shear_x": affine(lambda v, width, height: (1, v, 0, 0, 1, 0)),
    "shear_y": affine(lambda v, width, height: (1, 0, 0, v, 1, 0)),
    "solarize": lambda image, u: ImageOps.solarize(image, between(u, 0, 256)),
    "translate_x": affine(lambda v, width, height: (1, 0, v * width, 0, 1, 0)),
    "translate_y": affine(lambda v, width, height: (1, 0, 0, 0, 1, v * height)),
}
NAMES = list(OPERATIONS)


def cutout(image, side_draw, x_draw, y_draw, largest):
    width, height = image.size
    side = side_draw * largest * width
    left, top = int(max(0, x_draw * width - side / 2)), int(max(0, y_draw * height - side / 2))
    colour = (125, 123, 114) if image.mode == "RGB" else 123
    image = image.copy()
    ImageDraw.Draw(image).rectangle((left, top, min(width, left + side), min(height, top + side)), colour)
    return image


def crop_and_flip(image, draws, pad, flip, flip_vertical):
    levels = np.asarray(image)
    padded = Image.fromarray(np.pad(levels, [(pad, pad)] * 2 + [(0, 0)] * (levels.ndim - 2), "reflect"))
    left, top = (int(u * (2 * pad + 1)) for u in draws[:2])
    image = padded.crop((left, top, left + image.width, top + image.height))
    image = ImageOps.mirror(image) if draws[2] < flip else image
    return ImageOps.flip(image) if draws[3] < flip_vertical else image


def view(image, draws, pad=0, flip=0, flip_vertical=0, largest_cutout=0):
    image = crop_and_flip(image, draws, pad, flip, flip_vertical)
    for which, magnitude in zip(draws[7::2], draws[8::2]):
        image = OPERATIONS[NAMES[int(which * len(NAMES))]](image, magnitude)
    return cutout(image, *draws[4:7], largest_cutout) if largest_cutout else image
