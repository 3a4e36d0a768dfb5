#!/usr/bin/env python3
"""Test accuracy on TU sets at 10% labels: halfmoon's methods, and the same ResGCN trained by PyTorch.

PyTorch reads the zip itself and draws its own weights and batches. From halfmoon's `supervised` run it
takes the split and the schedule. Needs torch, numpy and scipy.
"""

import argparse
import csv
import json
import math
import subprocess
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from graph_models import Batch, ResGCN
from scipy import stats
from torch import nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn


class GraphSet:
    def __init__(self, path):
        with zipfile.ZipFile(path) as archive:
            names = {name.partition(f"/{path.stem}_")[2]: name for name in archive.namelist()}

            def read(kind):
                name = names.get(f"{kind}.txt")
                return name and torch.from_numpy(np.loadtxt(archive.open(name), delimiter=",", ndmin=2))

            self.graph = read("graph_indicator").long().flatten() - 1
            self.labels = read("graph_labels").flatten().unique(return_inverse=True)[1]
            self.node_labels, self.attributes = read("node_labels"), read("node_attributes")
            arcs = torch.from_numpy(np.unique(read("A").long().numpy() - 1, axis=0).T)
        self.sizes, self.degrees = self.graph.bincount(), arcs[0].bincount(minlength=len(self.graph))
        starts = self.sizes.cumsum(0) - self.sizes
        self.arcs = (arcs - starts[self.graph[arcs[0]]]).split(self.graph[arcs[0]].bincount().tolist(), 1)

    def encode(self, training_graphs):
        seen = torch.isin(self.graph, training_graphs)

        def standardised(x):
            return (x - x[seen].mean(0)) / x[seen].std(0, correction=0)

        parts = [] if self.node_labels is None else [self.node_labels == self.node_labels[seen].unique()]
        parts += [] if self.attributes is None else [standardised(self.attributes)]
        parts = parts or [torch.ones(len(seen), 1)]
        most = min(100, int(self.degrees[seen].max()))
        parts += [standardised(self.degrees[:, None].double()), F.one_hot(self.degrees.clamp(max=most))]
        self.nodes = torch.cat([part.float() for part in parts], 1).split(self.sizes.tolist())

    def batch(self, index):
        sizes, chosen = self.sizes[index], index.tolist()
        arcs = [self.arcs[g] + first for g, first in zip(chosen, (sizes.cumsum(0) - sizes).tolist())]
        nodes = torch.cat([self.nodes[g] for g in chosen])
        return Batch(nodes, torch.cat(arcs, 1), torch.repeat_interleave(sizes)), self.labels[index]


@torch.no_grad()
def score(model, batch, labels):
    logits = model.eval()(batch)
    return 100 * (logits.argmax(1) == labels).float().mean().item(), -F.cross_entropy(logits, labels).item()


def train(graphs, parts, result):
    """The test score of the averaged model that does best on validation."""
    options, steps = result["options"], result["steps"]
    torch.manual_seed(result["seed"])
    graphs.encode(torch.cat([parts["labelled"], parts["unlabelled"]]))
    model = nn.Sequential(ResGCN(graphs.nodes[0].shape[1]), nn.Linear(128, len(graphs.labels.unique())))
    average = AveragedModel(model, multi_avg_fn=get_ema_multi_avg_fn(1 - 1 / (options["ema_horizon"] * steps)))
    optimiser = torch.optim.AdamW(model.parameters(), options["lr"], weight_decay=options["weight_decay"])
    warm = options["warmup"] * steps
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda t: min((t + 1) / warm, 1) * math.cos(7 * math.pi / 16 * max(t - warm, 0) / (steps - warm))
    )
    order = torch.cat([parts["labelled"][torch.randperm(len(parts["labelled"]))] for _ in range(steps)])
    validation, test = graphs.batch(parts["validation"]), graphs.batch(parts["test"])
    evaluated, best = {entry["step"] for entry in result["history"]}, None
    for step, index in zip(range(1, steps + 1), order.split(min(int(options["batch"]), result["labels"]))):
        batch, labels = graphs.batch(index)
        optimiser.zero_grad()
        F.cross_entropy(model(batch), labels).backward()
        optimiser.step()
        schedule.step()
        average.update_parameters(model)
        if step in evaluated:
            now = score(average, *validation)
            if best is None or now > best:
                best, accuracy = now, score(average, *test)[0]
    return accuracy


def run(args, name, method, seed):
    with tempfile.TemporaryDirectory() as folder:
        words = f"run --dataset {name} --labels 10% --method {method} --seed {seed} --threads 1 --no-record --json"
        command = [args.program, *words.split(), "--quiet", "--data", args.data, "--out", folder]
        result = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        rows = list(csv.reader(Path(folder, "split.csv").read_text().splitlines()[1:]))
    return result, {p: torch.tensor([int(r) - 1 for r, q in rows if q == p]) for p in {q for _, q in rows}}


def main(args):
    torch.set_num_threads(1)
    for name in args.sets.split(","):
        graphs = GraphSet(next(Path(args.data).rglob(f"{name.upper()}.zip")))
        scores = {"supervised": [], "pytorch": [], "dast": [], "dast+": []}
        for seed in range(1, args.seeds + 1):
            result, parts = run(args, name, "supervised", seed)
            scores["supervised"].append(result["test"])
            scores["pytorch"].append(train(graphs, parts, result))
            for method in "dast", "dast+":
                scores[method].append(run(args, name, method, seed)[0]["test"])
        for method, values in scores.items():
            gains = np.subtract(values, scores["supervised"])
            margin = stats.t.ppf(0.975, len(gains) - 1) * stats.sem(gains)
            print(f"{name} {method}: {np.mean(values):.1f}, gain {gains.mean():+.1f} ± {margin:.1f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a folder that holds the sets' zip files")
    parser.add_argument("--sets", default="nci1,proteins,imdb-binary")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--program", default="build/bin/halfmoon")
    main(parser.parse_args())
