#!/usr/bin/env python3
"""Times decoding plus a weak and a strong view, on one core, against torchvision with Pillow.

    race_images.py DATA_FOLDER [--cases NAME,...] [--program PATH] [--seconds S]

DATA_FOLDER holds cifar-10-png-200.tar.gz and eurosat-rgb-subset.zip. The large JPEGs are mosaics
of the EuroSAT images. Both sides decode an image once and end with two standardised f32 views.
"""

import argparse
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pillow_views
import torch
from PIL import Image
from torchvision import transforms
from torchvision.datasets.folder import pil_loader

# name: (the files' format, width and height; the side of the views)
CASES = {
    "32-binary": ("bin", 32, 32, 32),
    "32-png": ("png", 32, 32, 32),
    "32-jpeg": ("jpg", 32, 32, 32),
    "224-jpeg": ("jpg", 224, 224, 224),
    "224-from-500x375": ("jpg", 500, 375, 224),
}


def mosaic(tiles, width, height):
    image = Image.new("RGB", (width, height))
    for y in range(0, height, 64):
        for x in range(0, width, 64):
            image.paste(pil_loader(random.choice(tiles)), (x, y))
    return image


def write_case(name, sources, folder):
    """Returns, for each image, a function that loads it as torchvision's data sets do."""
    kind, width, height, _ = CASES[name]
    small, tiles = sorted(sources.rglob("*.png")), sorted(sources.rglob("*.jpg"))
    folder.mkdir()
    if kind == "bin":
        arrays = [np.asarray(pil_loader(path)) for path in small]
        records = [bytes([i % 2]) + array.transpose(2, 0, 1).tobytes() for i, array in enumerate(arrays)]
        (folder / "data_batch_1.bin").write_bytes(b"".join(records))
        return [lambda array=array: Image.fromarray(array) for array in arrays]
    paths = [folder / f"{i % 2}/{i}.{kind}" for i in range(len(small))]
    for path, source in zip(paths, small):
        path.parent.mkdir(exist_ok=True)
        if kind == "png":
            shutil.copy(source, path)
        else:
            (pil_loader(source) if width == 32 else mosaic(tiles, width, height)).save(path, quality=90)
    return [lambda path=path: pil_loader(path) for path in paths]


def rand_augment(image):
    for name in random.choices(pillow_views.NAMES, k=3):
        image = pillow_views.OPERATIONS[name](image, random.random())
    return pillow_views.cutout(image, random.random(), random.random(), random.random(), 0.5)


def time_torchvision(loaders, side, seconds):
    """USB's pipeline, except that an image is resized once for both views, and only if it must be."""
    fit = transforms.Compose([transforms.Resize(side), transforms.CenterCrop(side)])
    move = [transforms.RandomCrop(side, padding=side // 8, padding_mode="reflect"), transforms.RandomHorizontalFlip()]
    finish = [transforms.ToTensor(), transforms.Normalize([0.5] * 3, [0.25] * 3, inplace=True)]
    weak, strong = transforms.Compose(move + finish), transforms.Compose(move + [rand_augment] + finish)
    passes, started = [], time.perf_counter()
    while not passes or time.perf_counter() - started < seconds:
        before = time.perf_counter()
        for load in loaders:
            image = load()
            image = image if image.size == (side, side) else fit(image)
            weak(image), strong(image)
        passes.append(1e6 * (time.perf_counter() - before) / len(loaders))
    return statistics.median(passes)


def race(name, sources, folder, args):
    side, loaders = CASES[name][3], write_case(name, sources, folder)
    theirs = time_torchvision(loaders, side, args.seconds)
    script = Path(__file__).with_name("time_views.lua")
    ours = float(subprocess.check_output([args.program, script, folder, str(side), str(args.seconds)]))
    print(f"{name:18} torchvision {theirs:7.1f} us, halfmoon {ours:7.1f} us: {theirs / ours:.1f}x", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cases", default=",".join(CASES))
    parser.add_argument("--program", default="build/bin/halfmoon")
    parser.add_argument("--seconds", type=float, default=2)
    args = parser.parse_args()
    torch.set_num_threads(1)
    random.seed(0)
    with tempfile.TemporaryDirectory() as scratch:
        for archive in "cifar-10-png-200.tar.gz", "eurosat-rgb-subset.zip":
            shutil.unpack_archive(next(args.data.rglob(archive)), Path(scratch, "sources"))
        for case in args.cases.split(","):
            race(case, Path(scratch, "sources"), Path(scratch, case), args)
