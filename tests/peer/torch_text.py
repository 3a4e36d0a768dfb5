"""The `bert` workload in PyTorch, for race.py: a batch padded to its longest text, with a mask."""

import torch
import torch.nn.functional as F
import torch_steps
from torch import nn

LENGTHS = [33, 41, 45, 49, 53, 57, 62, 77]  # as in scripts/commands/bench_text.lua


class Block(nn.Module):
    def __init__(self, dim, heads):
        super().__init__()
        self.heads, self.dropout = heads, nn.Dropout(0.1)
        self.norm1, self.norm2 = nn.LayerNorm(dim, 1e-12), nn.LayerNorm(dim, 1e-12)
        self.qkv, self.out = nn.Linear(dim, 3 * dim), nn.Linear(dim, dim)
        self.mlp = nn.Sequential(nn.Linear(dim, 4 * dim), nn.GELU(), nn.Linear(4 * dim, dim))

    def forward(self, x, visible):
        b, t, d = x.shape
        q, k, v = self.qkv(x).view(b, t, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(q, k, v, visible).transpose(1, 2).reshape(b, t, d)
        x = self.norm1(x + self.dropout(self.out(mixed)))
        return self.norm2(x + self.dropout(self.mlp(x)))


class Bert(nn.Module):
    """Id 0 is padding. The features are the mean of a text's states."""

    def __init__(self, classes, dim=768, depth=12, heads=12):
        super().__init__()
        self.pieces, self.positions, self.segments = (nn.Embedding(n, dim) for n in (30522, 512, 2))
        self.norm, self.dropout = nn.LayerNorm(dim, 1e-12), nn.Dropout(0.1)
        self.blocks = nn.ModuleList(Block(dim, heads) for _ in range(depth))
        self.head = nn.Linear(dim, classes)

    def forward(self, ids):
        real = ids > 0
        x = self.pieces(ids) + self.positions.weight[: ids.shape[1]] + self.segments.weight[0]
        x = self.dropout(self.norm(x))
        for block in self.blocks:
            x = block(x, real[:, None, None])
        return self.head((x * real[..., None]).sum(1) / real.sum(1, keepdim=True))


def bert():
    """FixMatch, BERT-base: 8 labelled and 8 unlabelled texts of AG News's lengths."""
    n, lengths = len(LENGTHS), torch.tensor(3 * LENGTHS)
    ids = torch.randint(5, 30522, (3 * n, max(LENGTHS))) * (torch.arange(max(LENGTHS)) < lengths[:, None])
    return Bert(n), torch_steps.fixmatch_loss, (torch.arange(n), torch.arange(n) % 2 == 0, ids), torch.optim.AdamW
