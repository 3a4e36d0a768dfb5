#!/usr/bin/env python3
"""Times `halfmoon bench tabular` and PyTorch side by side, and prints the ratios.

    race.py [--shapes all|NAME,...] [--adult DATA_FOLDER] [--program PATH]

Needs torch and safetensors. Each PyTorch mode runs in a process of its own.
"""

import argparse
import json
import multiprocessing
import subprocess
import time
from pathlib import Path

import match
import torch
import torch_steps
from torch import nn

MODES = ["default", "eager-f32", "eager-bf16", "compiled-f32", "compiled-bf16"]
# name: (model, numeric columns, categorical columns, rows in a step)
SHAPES = {
    "adult": ("transformer", 6, 8, 512),
    "3-columns": ("transformer", 2, 1, 512),
    "240-columns": ("transformer", 120, 120, 512),
    "batch-32": ("transformer", 6, 8, 32),
    "batch-2048": ("transformer", 6, 8, 2048),
    "mlp": ("mlp", 6, 8, 512),
}


class MLP(nn.Module):
    """scripts/models/mlp.lua at its defaults."""

    def __init__(self, numeric, categorical, width=128):
        super().__init__()
        self.numbers = nn.Linear(numeric, width)
        self.table = nn.EmbeddingBag(16 * categorical, width, mode="sum")
        self.layers = nn.Sequential(nn.ReLU(), nn.Dropout(0.25))

    def forward(self, numbers, codes):
        return self.layers(self.numbers(numbers) + self.table(codes))


def time_pytorch(shape, mode, seconds):
    model, numeric, categorical, rows = SHAPES[shape]

    def workload():
        encoder, width = (MLP, 128) if model == "mlp" else (torch_steps.Tabular, 32)
        keep = (torch.arange(rows) < rows // 2) | (torch.arange(rows) % 2 == 0)
        inputs = torch.randn(rows, numeric), torch.randint(16 * categorical, (rows, categorical))
        network = torch_steps.TwoHeads(encoder(numeric, categorical), width, 2)
        return network, torch_steps.dast_loss, (torch.randint(2, (rows,)), keep, *inputs), torch.optim.AdamW

    if shape != "adult":
        torch_steps.WORKLOADS["tabular"] = workload
    return torch_steps.measure("tabular", mode, "cpu", seconds)["median_ms"]


def pytorch(shape, mode, seconds):
    worker = multiprocessing.get_context("spawn")
    results = worker.SimpleQueue()
    process = worker.Process(target=report_pytorch, args=(results, shape, mode, seconds))
    process.start()
    process.join()
    if process.exitcode != 0:
        raise SystemExit(f"PyTorch failed in mode {mode}")
    return results.get()


def report_pytorch(results, *arguments):
    results.put(time_pytorch(*arguments))


def halfmoon(program, *arguments):
    return json.loads(subprocess.check_output([program, *map(str, arguments), "--json"]))


def race(program, shape, modes, seconds):
    model, numeric, categorical, rows = SHAPES[shape]
    theirs = {mode: pytorch(shape, mode, seconds) for mode in modes}
    command = ["bench", "tabular", "--model", model, "--seconds", seconds]
    for option in f"numeric={numeric}", f"categorical={categorical}", f"batch={rows // 2}":
        command += ["--set", option]
    ours = {p: halfmoon(program, *command, "--precision", p)["median_ms"] for p in ("auto", "f32")}
    f32 = min(ms for mode, ms in theirs.items() if not mode.endswith("bf16"))
    print(f"{shape}, ms a step")
    print("  PyTorch   " + ", ".join(f"{mode} {ms:.2f}" for mode, ms in theirs.items()))
    print(f"  halfmoon  auto {ours['auto']:.2f}, f32 {ours['f32']:.2f}")
    print(f"  {min(theirs.values()) / ours['auto']:.1f}x the fastest mode; {f32 / ours['f32']:.1f}x in f32", flush=True)


def race_whole_run(program, data, seconds):
    command = "run --dataset adult --labels 10% --method dast --model transformer --quiet".split()
    start = time.perf_counter()
    steps = halfmoon(program, *command, "--data", data)["steps"]
    ours = time.perf_counter() - start
    theirs = steps * pytorch("adult", "default", seconds) / 1e3
    print(f"a whole run on adult: {ours:.1f} s; default PyTorch's {steps} steps alone: {theirs:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shapes", default="adult", help=f"all, or some of {', '.join(SHAPES)}")
    parser.add_argument("--adult", metavar="DATA_FOLDER", help="also time a whole run")
    parser.add_argument("--program", default="build/bin/halfmoon")
    parser.add_argument("--modes", default=",".join(MODES))
    parser.add_argument("--seconds", type=float, default=3)
    args = parser.parse_args()
    if not match.main(args.program):
        raise SystemExit("halfmoon and PyTorch do not compute the same step")
    has_bf16 = "bf16" in Path("/proc/cpuinfo").read_text()
    modes = [mode for mode in args.modes.split(",") if has_bf16 or not mode.endswith("bf16")]
    for name in SHAPES if args.shapes == "all" else args.shapes.split(","):
        race(args.program, name, modes, args.seconds)
    if args.adult:
        race_whole_run(args.program, args.adult, args.seconds)
