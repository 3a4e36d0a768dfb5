"""One made-up picture as every kind of PNG and JPEG, and what Pillow reads from such a file."""

import io
import struct
import zlib

import numpy as np
from PIL import Image, ImageOps

ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]


def picture(width, height, noise=0):
    """RGBA ramps with a bright corner, so that every turn and mirror differs."""
    y, x = np.mgrid[0:height, 0:width] / np.array([height, width])[:, None, None]
    levels = np.stack([30 + 190 * x, 210 - 170 * y, 120 + 90 * np.sin(5 * x + 3 * y), 290 - 330 * x * y], -1)
    levels[: height // 3, : width // 2, :3] += 25
    levels[..., :3] += np.random.default_rng(1).uniform(-noise, noise, (height, width, 3))
    return Image.fromarray(levels.clip(0, 255).astype(np.uint8))


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def raw_png(samples, colour_type, bits, interlaced=False):
    """The kinds that Pillow reads but does not write. `samples` is [H, W, C]."""

    def chunk(name, data):
        return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))

    def packed(row):
        return np.packbits(row.reshape(-1, 1).astype(int) >> np.arange(bits)[::-1] & 1).tobytes()

    passes = [samples[y::down, x::across] for y, x, down, across in ADAM7] if interlaced else [samples]
    data = b"".join(b"\0" + packed(row) for part in passes if part.size for row in part)
    header = struct.pack(">IIBBBBB", *samples.shape[1::-1], bits, colour_type, 0, 0, interlaced)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(data)) + chunk(b"IEND", b"")


def exif(orientation, order):
    tags = Image.Exif()
    tags.endian, tags[0x112] = order, orientation
    return tags.tobytes()


def variants(side):
    """File name to bytes. Those named wide, tall, small or large must be resized to `side`."""
    rgba = picture(side, side)
    rgb, grey = rgba.convert("RGB"), rgba.convert("L")
    colours, greys = np.asarray(rgba).astype(int), np.asarray(rgba.convert("LA")).astype(int)
    inks = Image.merge("CMYK", [*ImageOps.invert(rgb).split(), grey.point(lambda level: level // 3)])
    wide, tall = picture(2 * side + 3, side + 5).convert("RGB"), picture(side + 1, 3 * side).convert("RGB")
    files = {
        "colour.png": saved(rgb, "PNG"),
        "colour-16.png": raw_png(257 * colours[..., :3], 2, 16),
        "colour-alpha.png": saved(rgba, "PNG"),
        "colour-alpha-16-interlaced.png": raw_png(257 * colours, 6, 16, interlaced=True),
        "colour-interlaced.png": raw_png(colours[..., :3], 2, 8, interlaced=True),
        "colour-key.png": saved(rgb, "PNG", transparency=rgb.getpixel((1, 1))),
        "palette.png": saved(rgb.quantize(40), "PNG"),
        "palette-4-alpha.png": saved(rgba.quantize(16), "PNG", bits=4),
        "grey.png": saved(grey, "PNG"),
        "grey-1.png": saved(grey.convert("1"), "PNG"),
        "grey-2-interlaced.png": raw_png(greys[..., :1] >> 6, 0, 2, interlaced=True),
        "grey-16.png": raw_png(256 * greys[..., :1] + 77, 0, 16),
        "grey-alpha.png": saved(rgba.convert("LA"), "PNG"),
        "turn-6.png": saved(rgb, "PNG", exif=exif(6, ">")),
        "wide.png": saved(wide, "PNG"),
        "tall-grey.png": saved(tall.convert("L"), "PNG"),
        "small.png": saved(picture(5, 3).convert("RGB"), "PNG"),
        "wide-turn-8.jpg": saved(wide, "JPEG", exif=exif(8, "<"), optimize=True),
        "large.jpg": saved(picture(9 * side + 5, 8 * side + 3).convert("RGB"), "JPEG", optimize=True),
        "baseline.jpg": saved(rgb, "JPEG", optimize=True),
        "progressive.jpg": saved(rgb, "JPEG", progressive=True),
        "full-chroma-restarts.jpg": saved(rgb, "JPEG", subsampling=0, restart_marker_blocks=1, optimize=True),
        "grey.jpg": saved(grey, "JPEG", optimize=True),
        "cmyk.jpg": saved(inks, "JPEG", optimize=True),
    }
    for turn in range(2, 9):
        files[f"turn-{turn}.jpg"] = saved(rgb, "JPEG", exif=exif(turn, "<>"[turn % 2]), optimize=True)
    return files


def as_pillow_reads(data, side):
    """[side, side, 3]: upright, over white, and the central square resized."""
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    if image.mode == "I;16":  # Pillow's own conversion clips
        image = Image.fromarray((np.asarray(image) / 257).round().astype(np.uint8))
    image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
    return np.asarray(ImageOps.fit(image, (side, side), Image.BILINEAR))
