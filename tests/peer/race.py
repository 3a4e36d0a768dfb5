#!/usr/bin/env python3
"""Times `halfmoon bench` and PyTorch side by side on the CPU, and prints the ratios.

    race.py [--workloads NAME,...] [--shapes all|NAME,...] [--adult DATA_FOLDER] [--program PATH]

Needs torch, transformers and safetensors. Each PyTorch mode runs in a process of its own.
"""

import argparse
import json
import multiprocessing
import statistics
import subprocess
import time
from pathlib import Path

import match
import torch
import torch_hubert  # noqa: F401
import torch_steps
import torch_text
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

torch_steps.WORKLOADS["bert"] = torch_text.bert
HERE = Path(__file__).parent
MODES = ["default", "eager-f32", "eager-bf16", "compiled-f32", "compiled-bf16"]
# Variations of `tabular`. name: (model, numeric columns, categorical columns, rows in a step)
SHAPES = {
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


def reshaped(model, numeric, categorical, rows):
    encoder, width = (MLP, 128) if model == "mlp" else (torch_steps.Tabular, 32)
    keep = (torch.arange(rows) < rows // 2) | (torch.arange(rows) % 2 == 0)
    inputs = torch.randn(rows, numeric), torch.randint(16 * categorical, (rows, categorical))
    network = torch_steps.TwoHeads(encoder(numeric, categorical), width, 2)
    return network, torch_steps.dast_loss, (torch.randint(2, (rows,)), keep, *inputs), torch.optim.AdamW


def time_pytorch(results, name, mode, seconds):
    if name in SHAPES:
        torch_steps.WORKLOADS[name] = lambda: reshaped(*SHAPES[name])
    results.put(torch_steps.measure(name, mode, "cpu", seconds)["median_ms"])


def pytorch(name, mode, seconds):
    worker = multiprocessing.get_context("spawn")
    results = worker.SimpleQueue()
    process = worker.Process(target=time_pytorch, args=(results, name, mode, seconds))
    process.start()
    process.join()
    if process.exitcode != 0:
        raise SystemExit(f"PyTorch failed in mode {mode}")
    return results.get()


def halfmoon(program, *arguments):
    return json.loads(subprocess.check_output([program, *map(str, arguments), "--json"]))


def bench_arguments(name):
    if name not in SHAPES:
        return [name]
    model, numeric, categorical, rows = SHAPES[name]
    shape = f"--set numeric={numeric} --set categorical={categorical} --set batch={rows // 2}"
    return ["tabular", "--model", model, *shape.split()]


def gigaflops(workload):
    """In the products and convolutions of PyTorch's step."""
    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        model, loss_of, batch, _ = torch_steps.WORKLOADS[workload]()
        loss_of(model, *batch).backward()
    return counter.get_total_flops() / 1e9


def race(program, name, modes, peaks, seconds):
    """Returns the ratio to tuned PyTorch at each precision."""
    theirs = {mode: pytorch(name, mode, seconds) for mode in modes}
    print(f"{name}, ms a step")
    print("  PyTorch   " + ", ".join(f"{mode} {ms:.2f}" for mode, ms in theirs.items()))
    ratios = {}
    for precision, peak in peaks.items():
        command = ["bench", *bench_arguments(name), "--seconds", seconds, "--precision", precision, "--device", "cpu"]
        ours = halfmoon(program, *command)["median_ms"]
        ratios[precision] = min(ms for mode, ms in theirs.items() if mode.endswith(precision)) / ours
        line = f"  halfmoon  {precision} {ours:.2f}: {ratios[precision]:.2f}x tuned"
        if "default" in theirs:
            line += f", {theirs['default'] / ours:.2f}x default"
        if name not in SHAPES:
            work = gigaflops(name)
            line += f"; PyTorch's {work:.1f} GFLOP in that time is {work / ours / peak * 1e5:.0f}% of the peak"
        print(line, flush=True)
    return ratios


def race_whole_run(program, data, seconds):
    command = "run --dataset adult --labels 10% --method dast --model transformer --quiet --device cpu".split()
    start = time.perf_counter()
    steps = halfmoon(program, *command, "--data", data)["steps"]
    ours = time.perf_counter() - start
    theirs = steps * pytorch("tabular", "default", seconds) / 1e3
    print(f"a whole run on adult: {ours:.1f} s; default PyTorch's {steps} steps alone: {theirs:.1f} s")


def main(args):
    if not match.main(args.program):
        raise SystemExit("halfmoon and PyTorch do not compute the same step")
    precisions = ["f32", "bf16"] if "bf16" in Path("/proc/cpuinfo").read_text() else ["f32"]
    modes = [mode for mode in args.modes.split(",") if "bf16" in precisions or not mode.endswith("bf16")]
    precisions = [p for p in precisions if any(mode.endswith(p) for mode in modes)]
    peaks = {p: float(subprocess.check_output([args.program, HERE / "peak.lua", p])) for p in precisions}
    print("peak, on one large product: " + ", ".join(f"{p} {peak:.0f} GFLOP/s" for p, peak in peaks.items()))
    ratios = [race(args.program, name, modes, peaks, args.seconds) for name in args.workloads.split(",") if name]
    for precision in precisions if len(ratios) > 1 else []:
        print(f"geometric mean in {precision}: {statistics.geometric_mean(r[precision] for r in ratios):.2f}x tuned")
    for name in SHAPES if args.shapes == "all" else filter(None, args.shapes.split(",")):
        race(args.program, name, modes, peaks, args.seconds)
    if args.adult:
        race_whole_run(args.program, args.adult, args.seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--workloads", default=",".join(torch_steps.WORKLOADS))
    parser.add_argument("--shapes", default="", help=f"also race all, or some of {', '.join(SHAPES)}")
    parser.add_argument("--adult", metavar="DATA_FOLDER", help="also time a whole run")
    parser.add_argument("--program", default="build/bin/halfmoon")
    parser.add_argument("--modes", default=",".join(MODES))
    parser.add_argument("--seconds", type=float, default=3)
    main(parser.parse_args())
