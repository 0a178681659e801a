"""Plain parameters that multiply from the right, and a layer that is never used."""

import torch
from torch import nn


def causal_attention(q, k, v):
    allowed = torch.ones(q.shape[-2], q.shape[-2]).tril()
    scores = q @ k.mT / q.shape[-1] ** 0.5
    weights = (scores - scores.amax(-1, keepdim=True)).exp() * allowed
    return weights / weights.sum(-1, keepdim=True) @ v


class MultiHeadAttention(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.spare = nn.Linear(width, width)
        self.h = heads
        self.W = nn.ParameterDict({n: torch.randn(width, width) / width**0.5 for n in "ovkq"})
        self.b = nn.ParameterDict({n: torch.zeros(1, 1, width) for n in "ovkq"})

    def forward(self, x):
        q, k, v = (x @ self.W[n] + self.b[n] for n in "qkv")
        q, k, v = (t.unflatten(-1, (self.h, -1)).movedim(-2, 1) for t in (q, k, v))
        return causal_attention(q, k, v).movedim(1, -2).flatten(-2) @ self.W["o"] + self.b["o"]
