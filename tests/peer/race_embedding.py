"""Times the embedding of a folder of images, from the files and the weights on disk to the features.

    python tests/peer/race_embedding.py FOLDER [MODEL]

FOLDER has a subfolder for each class. `transformers` runs with its defaults, in batches of 32 without gradient.
"""
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModel

folder, name = sys.argv[1], (sys.argv[2:] or ["facebook/dinov2-small"])[0]
paths = sorted(Path(folder).glob("*/*"))
AutoImageProcessor.from_pretrained(name), AutoModel.from_pretrained(name)  # downloads and imports are not timed

started = time.perf_counter()
processor = AutoImageProcessor.from_pretrained(name, local_files_only=True)
model = AutoModel.from_pretrained(name, local_files_only=True)
with torch.inference_mode():
    for first in range(0, len(paths), 32):
        model(**processor([Image.open(path).convert("RGB") for path in paths[first:first + 32]], return_tensors="pt"))
theirs = time.perf_counter() - started

with tempfile.TemporaryDirectory() as cache:
    words = "--labels 50% --steps 1 --set model.frozen=true --device cpu --json".split()
    command = ["build/bin/halfmoon", "run", "--dataset", folder, "--model", "hf:" + name, *words]
    result = json.loads(subprocess.check_output(command, env={**os.environ, "HALFMOON_CACHE": cache}))
ours = result["seconds"]
print(f"{len(paths)} images: transformers {theirs:.1f} s, halfmoon {ours:.1f} s "
      f"in {result['hardware']['precision']}, {theirs / ours:.2f}x")
