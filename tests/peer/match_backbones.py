#!/usr/bin/env python3
"""Checks each image backbone's logits and gradients against PyTorch's in double, from the same weights.

    match_backbones.py [PROGRAM]      needs torch, torchvision and safetensors

PyTorch's own error in f32 is printed too: where rounding carries an input across a ReLU's kink, it is far above 1e-7.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
import torch_steps
import torchvision
from safetensors.torch import load_file
from torch import nn

HERE = Path(__file__).parent


def wide(widths, first_stride, classes):
    layers, inputs = [nn.Conv2d(3, 16, 3, 1, 1)], 16
    for stage, outputs in enumerate(widths):
        for i in range(4):
            layers.append(torch_steps.Residual(inputs, outputs, 1 if i else 2 if stage else first_stride))
            inputs = outputs
    tail = [nn.BatchNorm2d(inputs), nn.LeakyReLU(0.1), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    return nn.Sequential(*layers, *tail, nn.Linear(inputs, classes))


def wide_names(blocks):
    return [
        (r"^0\.", "encoder.stem."),
        (rf"^{blocks + 1}\.", "encoder.norm."),
        (rf"^{blocks + 5}\.", "classifier."),
        (r"^(\d)", r"encoder.blocks.\1"),
    ]


RESNET_NAMES = [
    (r"^layer(\d)\.(\d)", lambda m: f"blocks.{[1, 4, 8, 14][int(m[1]) - 1] + int(m[2])}"),
    (r"downsample\.(\d)", lambda m: f"downsample.{int(m[1]) + 1}"),
    (r"^", "encoder."),
    (r"^encoder\.fc", "classifier"),
]
VIT_NAMES = [
    (r"^patches", "encoder.patches"),
    (r"cls$", "class"),
    (r"mlp\.0", "up"),
    (r"mlp\.2", "down"),
    (r"blocks\.(\d+)", lambda m: f"blocks.{int(m[1]) + 1}"),
    (r"^head", "classifier"),
]
# name: (the side, the classes and our options; PyTorch's model; from its names to ours)
MODELS = {
    "wrn-28-2": ("32 10", lambda: torch_steps.wrn_28_2(10), wide_names(12)),
    "wrn-28-8": ("16 100", lambda: wide([128, 256, 512], 1, 100), wide_names(12)),
    "wrn-37-2": ("96 10", lambda: wide([32, 64, 128, 256], 2, 10), wide_names(16)),
    "resnet-50": ("96 1000", torchvision.models.resnet50, RESNET_NAMES),
    "vit": ("32 100 eps=1e-5", lambda: torch_steps.ViT(4, 100), VIT_NAMES),
}


def results(build, renames, ours, dtype):
    model, found = build().to(dtype), {}
    parameters = {}
    for name, parameter in model.named_parameters():
        for pattern, replacement in renames:
            name = re.sub(pattern, replacement, name)
        parameters[name] = parameter
        parameter.data.copy_(ours[f"weight.{name}"].view_as(parameter))
    assert len(parameters) == sum(name.startswith("weight.") for name in ours)
    pixels = ours["pixels"].permute(0, 3, 1, 2).to(dtype)
    found["logits"] = model(pixels)
    found["logits"].backward(ours["grad"].to(dtype))
    with torch.no_grad():
        found["evaluated"] = model.eval()(pixels)
    return found | {f"grad.{name}": parameter.grad for name, parameter in parameters.items()}


def errors(found, exact):
    """Of the logits, and of all gradients together."""

    def error(names):
        flat = [torch.cat([tensors[name].flatten() for name in names]).double() for tensors in (found, exact)]
        return ((flat[0] - flat[1]).norm() / flat[1].norm()).item()

    return max(error(["logits"]), error(["evaluated"])), error([n for n in exact if n.startswith("grad.")])


def main(program):
    matched = True
    for name, (arguments, build, renames) in MODELS.items():
        with tempfile.TemporaryDirectory() as folder:
            path = f"{folder}/pass.safetensors"
            subprocess.run([program, HERE / "export_backbone.lua", path, name, *arguments.split()], check=True)
            ours = {key: tensor.clone() for key, tensor in load_file(path).items()}
        exact = results(build, renames, ours, torch.float64)
        found, rounded = errors(ours, exact), errors(results(build, renames, ours, torch.float32), exact)
        count = sum(tensor.numel() for key, tensor in exact.items() if key.startswith("grad."))
        print(
            f"{name}, {count:,} parameters: relative error of the logits {found[0]:.1e} and the gradients "
            f"{found[1]:.1e}; PyTorch's in f32 {rounded[0]:.1e} and {rounded[1]:.1e}",
            flush=True,
        )
        matched &= found[0] < 1e-3 and found[1] < max(1e-2, 3 * rounded[1])
    return matched


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1] if len(sys.argv) > 1 else "build/bin/halfmoon") else 1)
