#!/usr/bin/env python3
"""Checks halfmoon's decoders and views against Pillow, and prints the differences in 8-bit levels.

    match_images.py [--program PATH] [--golden]

--golden writes the small cases that the specs check instead. Needs safetensors and Pillow;
it was written against 13.1, which rounds an enhanced level to the nearest.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import image_files
import numpy as np
import pillow_views
from safetensors.numpy import load_file, save_file

HERE = Path(__file__).resolve().parent
GOLDEN_SIDE = 12


def levels(image):
    return np.atleast_3d(np.asarray(image))


def view_cases(sizes, count):
    """The tensors and note of a safetensors file, with Pillow's result for each case."""
    random, tensors, note = np.random.default_rng(0), {}, {}
    for mode, width, height in sizes:
        key, image = f"{mode}-{width}x{height}", image_files.picture(width, height, noise=15).convert(mode)
        tensors[key] = levels(image)

        def add(name, draws, attributes):
            note[f"{name} {key}"] = {"image": key, "attributes": attributes}
            tensors[f"{name} {key}.draws"] = draws
            views = [pillow_views.view(image, row, *attributes) for row in draws.tolist()]
            tensors[f"{name} {key}.expected"] = np.stack([levels(view) for view in views])

        for i, name in enumerate(pillow_views.NAMES):
            draws = random.random((count, 9), np.float32)
            draws[:, 7] = (i + 0.5) / len(pillow_views.NAMES)
            add(name, draws, [0])
        add("crop_and_flip", random.random((3 * count, 7), np.float32), [width // 8, 0.5, 0.5])
        add("cutout", random.random((2 * count, 7), np.float32), [0, 0, 0, 0.5])
        add("strong", random.random((count, 13), np.float32), [width // 8, 0.5, 0, 0.5])
    return tensors, note


def write_files(folder, side):
    folder.mkdir(exist_ok=True)
    files = image_files.variants(side)
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return {name: image_files.as_pillow_reads(data, side) for name, data in files.items()}


def write_golden():
    tensors, note = view_cases([("RGB", 24, 17), ("L", 21, 26)], 1)
    save_file(tensors, HERE.parent / "golden/pillow_views.safetensors", {"halfmoon": json.dumps(note)})
    save_file(write_files(HERE.parent / "golden/images", GOLDEN_SIDE), HERE.parent / "golden/pillow_pixels.safetensors")


def is_close(name, errors):
    """Pillow's resize rounds twice, and libjpeg shrinks a large file while decoding. All else is exact."""
    if name == "large.jpg":
        return errors.mean() < 2
    return errors.max() <= name.startswith(("wide", "tall", "small"))


def main(program, side=64):
    tensors, note = view_cases([("RGB", 32, 32), ("L", 28, 28), ("RGB", 75, 50), ("RGB", 224, 224)], 25)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        expected = write_files(folder / "files", side)
        expected |= {case: tensors.pop(case + ".expected") for case in note}
        save_file(tensors, folder / "cases", {"halfmoon": json.dumps(note)})
        script = [program, HERE / "export_images.lua", folder / "cases", folder / "files", str(side), folder / "ours"]
        subprocess.check_call(script)
        ours, errors = load_file(folder / "ours"), {}
    for case, theirs in expected.items():
        errors.setdefault(case.split()[0], []).append(abs(ours[case].astype(np.int16) - theirs).ravel())
    errors = {name: np.concatenate(parts) for name, parts in errors.items()}
    for name, found in errors.items():
        verdict = "" if is_close(name, found) else "  TOO FAR"
        print(f"{name:32} largest {found.max():3}, mean {found.mean():.4f}{verdict}")
    return all(is_close(*item) for item in errors.items())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--program", default="build/bin/halfmoon")
    parser.add_argument("--golden", action="store_true")
    args = parser.parse_args()
    if args.golden:
        write_golden()
    elif not main(args.program):
        raise SystemExit("halfmoon and Pillow disagree")
