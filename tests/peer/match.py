#!/usr/bin/env python3
"""Checks that a `bench tabular` step has PyTorch's loss and gradients, from the same weights.

    match.py [PROGRAM]      needs torch and safetensors
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import torch_steps
from safetensors.torch import load_file

HERE = Path(__file__).parent
# The largest error allowed, as a share of the loss or of a gradient's norm.
TOLERANCES = {"f32": 1e-4, "bf16": 1e-1}
RENAMES = [
    (r"^encoder\.table\.weight$", "encoder.table"),
    (r"^encoder\.encoder\.cls$", "encoder.class"),
    (r"^encoder\.encoder\.", "encoder."),
    (r"mlp\.0", "up"),
    (r"mlp\.2", "down"),
    (r"blocks\.(\d)", lambda m: f"blocks.{int(m[1]) + 1}"),
    (r"^classify\.(\d)", lambda m: f"classifier.{int(m[1]) // 2 + 1}"),
    (r"^project\.(\d)", lambda m: f"projector.{int(m[1]) // 2 + 1}"),
]


def our_name(name):
    for pattern, replacement in RENAMES:
        name = re.sub(pattern, replacement, name)
    return name


def errors(program, precision):
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/step.safetensors"
        subprocess.run([program, HERE / "export_step.lua", path, precision], check=True)
        ours = {name: tensor.clone() for name, tensor in load_file(path).items()}
    model, loss_of, (_, keep, *_), _ = torch_steps.tabular()
    parameters = {our_name(name): p for name, p in model.double().named_parameters()}
    assert {f"weight.{name}" for name in parameters} == {n for n in ours if n.startswith("weight.")}
    for name, parameter in parameters.items():
        parameter.data.copy_(ours[f"weight.{name}"].view_as(parameter))
    labels = (ours["labels"].long() - 1).clamp(min=0)
    loss = loss_of(model, labels, keep, ours["numbers"].double(), ours["codes"].long() - 1)
    loss.backward()
    gaps = [(p.grad - ours[f"grad.{n}"].view_as(p)).norm() / p.grad.norm() for n, p in parameters.items()]
    return abs(loss.item() / ours["loss"].item() - 1), max(gaps).item()


def main(program):
    matched = True
    for precision, tolerance in TOLERANCES.items():
        loss, gradient = errors(program, precision)
        print(f"{precision}: relative error of the loss {loss:.1e}, of the worst gradient {gradient:.1e}")
        matched &= loss < tolerance and gradient < tolerance
    return matched


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1] if len(sys.argv) > 1 else "build/bin/halfmoon") else 1)
