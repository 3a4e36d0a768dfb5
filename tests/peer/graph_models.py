"""ResGCN and GIN in plain PyTorch, with halfmoon's names for their parameters."""

import torch
import torch.nn.functional as F
from torch import nn


class Batch:
    """Nodes [N, F], arcs [2, E] in both directions, and each node's graph [N], all counted from 0."""

    def __init__(self, nodes, arcs, graph):
        self.nodes, self.graph, self.count = nodes, graph, int(graph[-1]) + 1
        self.source, self.target = torch.cat([arcs, torch.arange(len(nodes)).expand(2, -1)], 1)
        root = torch.bincount(self.target).to(nodes.dtype).rsqrt()
        self.weight = (root[self.source] * root[self.target])[:, None]

    def aggregate(self, x, weight=1):
        return torch.zeros_like(x).index_add(0, self.target, x.index_select(0, self.source) * weight)

    def pool(self, x):
        return x.new_zeros(self.count, x.shape[1]).index_add(0, self.graph, x)


def numbered(modules):
    return nn.ModuleDict({str(i + 1): module for i, module in enumerate(modules)})


def batch_norm(width):
    norm = nn.BatchNorm1d(width)
    nn.init.constant_(norm.bias, 1e-4)
    return norm


class Layer(nn.Module):
    def __init__(self, inputs, outputs, norm=True, bias=True):
        super().__init__()
        self.norm = batch_norm(inputs) if norm else nn.Identity()
        self.linear = nn.Linear(inputs, outputs, bias)

    def forward(self, x):
        return F.relu(self.linear(self.norm(x)))


class Convolution(Layer):
    def __init__(self, width):
        super().__init__(width, width)
        nn.init.xavier_uniform_(self.linear.weight)
        nn.init.zeros_(self.linear.bias)

    def forward(self, x, batch):
        return F.relu(batch.aggregate(self.norm(x) @ self.linear.weight.T, batch.weight) + self.linear.bias)


class ResGCN(nn.Module):
    def __init__(self, features, width=128, depth=3):
        super().__init__()
        self.embed = Layer(features, width, bias=False)
        self.convolutions = numbered(Convolution(width) for _ in range(depth))
        self.dense, self.norm = numbered([Layer(width, width)]), batch_norm(width)

    def forward(self, batch):
        x = self.embed(batch.nodes)
        for convolution in self.convolutions.values():
            x = convolution(x, batch)
        return self.norm(self.dense["1"](batch.pool(x)))


class GINLayer(nn.Module):
    def __init__(self, inputs, width):
        super().__init__()
        self.first, self.second = Layer(inputs, width, norm=False), Layer(width, width, norm=False)
        self.norm = nn.BatchNorm1d(width)

    def forward(self, x, batch):
        return self.norm(self.second(self.first(batch.aggregate(x))))


class GIN(nn.Module):
    def __init__(self, features, width=32, depth=5):
        super().__init__()
        self.layers = numbered(GINLayer(width if i else features, width) for i in range(depth))

    def forward(self, batch):
        x, pooled = batch.nodes, []
        for layer in self.layers.values():
            x = layer(x, batch)
            pooled.append(batch.pool(x))
        return torch.cat(pooled, 1)
