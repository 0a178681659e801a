"""A module for each head, which computes its key first."""

import torch
from torch import nn


def causal_attention(q, k, v):
    rows = []
    for i in range(q.shape[-2]):
        scores = (k[..., : i + 1, :] * q[..., i : i + 1, :]).sum(-1) / q.shape[-1] ** 0.5
        rows.append((scores.softmax(-1).unsqueeze(-1) * v[..., : i + 1, :]).sum(-2))
    return torch.stack(rows, dim=-2)


class Head(nn.Module):
    def __init__(self, width, size):
        super().__init__()
        self.k = nn.Linear(width, size)
        self.q = nn.Linear(width, size)
        self.v = nn.Linear(width, size)

    def forward(self, x):
        k = self.k(x)
        return causal_attention(self.q(x), k, self.v(x))


class MultiHeadAttention(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads = nn.ModuleList(Head(width, width // heads) for _ in range(heads))
        self.proj = nn.Linear(width, width)

    def forward(self, x):
        return self.proj(torch.cat([head(x) for head in self.heads], dim=-1))
