#!/usr/bin/env python3
"""Checks a DAST step with each graph model against PyTorch's in double, from the same weights.

    match_graph.py [PROGRAM]      needs torch and safetensors

`workload` is the model of `bench graph`. Nodes that repeat a few rows take a shorter path than distinct ones.
"""

import itertools
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
import torch_steps
from graph_models import GIN, Batch, ResGCN
from safetensors.torch import load_file
from torch import nn

HERE = Path(__file__).parent
# The largest relative error allowed in the loss, the logits and all gradients together. In bf16 a few inputs in a
# thousand cross a ReLU's kink, and the gradients move by the root of that share in each layer.
TOLERANCES = {"f32": 1e-3, "bf16": 3e-1}
RENAMES = [
    (r"^encoder\.embed\.(weight|bias)", r"encoder.embed.linear.\1"),
    (r"(norm|linear)s\.(\d)", lambda m: f"convolutions.{int(m[2]) + 1}.{m[1]}"),
    (r"^classify\.(\d)", lambda m: f"classifier.{int(m[1]) // 2 + 1}"),
    (r"^classify", "classifier"),
    (r"^project\.(\d)", lambda m: f"projector.{int(m[1]) // 2 + 1}"),
]


def our_name(name):
    for pattern, replacement in RENAMES:
        name = re.sub(pattern, replacement, name)
    return name


def build(name, batch):
    """PyTorch's model, and its inputs."""
    features = batch.nodes.shape[1]
    if name == "workload":
        return torch_steps.graph()[0], (batch.nodes, batch.source, batch.target, batch.weight[:, 0], batch.graph)
    if name == "gin":
        return torch_steps.TwoHeads(GIN(features), 160, 2), (batch,)
    model = torch_steps.TwoHeads(ResGCN(features), 128, 2)
    model.classify = nn.Linear(128, 2)
    return model, (batch,)


def error(found, exact):
    found, exact = (torch.cat([t.flatten() for t in tensors]).double() for tensors in (found, exact))
    return ((found - exact).norm() / exact.norm()).item()


def compare(program, precision, name, rows):
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/step.safetensors"
        subprocess.run([program, HERE / "export_graph.lua", path, precision, name, rows], check=True)
        ours = {key: tensor.clone() for key, tensor in load_file(path).items()}
    arcs = torch.stack([ours["neighbours"] - 1, torch.repeat_interleave(ours["degrees"])]).long()
    model, inputs = build(name, Batch(ours["nodes"].double(), arcs, torch.repeat_interleave(ours["sizes"].long())))
    parameters = {our_name(key): p for key, p in model.double().named_parameters()}
    assert {f"grad.{key}" for key in parameters} == {key for key in ours if key.startswith("grad.")}
    for key, parameter in parameters.items():
        parameter.data.copy_(ours[f"weight.{key}"])
    for key, module in model.named_modules():
        if isinstance(module, nn.BatchNorm1d):
            module.running_mean, module.running_var = (x.double() for x in ours[f"weight.{our_name(key)}.running"])

    labels = ours["labels"].long()
    loss = torch_steps.dast_loss(model, (labels - 1).clamp(min=0), labels > 0, *inputs)
    loss.backward()
    with torch.no_grad():
        evaluated = model.eval()(*inputs)[0]
    gradients = error([ours[f"grad.{key}"] for key in parameters], [p.grad for p in parameters.values()])
    return error([ours["loss"]], [loss]), error([ours["evaluated"]], [evaluated]), gradients


def main(program):
    matched = True
    for case in itertools.product(TOLERANCES, ("workload", "resgcn", "gin"), ("repeated", "distinct")):
        errors = compare(program, *case)
        text = "{} {}, {} rows: relative error of the loss {:.0e}, the evaluated logits {:.0e}, the gradients {:.0e}"
        print(text.format(*case, *errors), flush=True)
        matched &= all(value < TOLERANCES[case[0]] for value in errors)
    return matched


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1] if len(sys.argv) > 1 else "build/bin/halfmoon") else 1)
