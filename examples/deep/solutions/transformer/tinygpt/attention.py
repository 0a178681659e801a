"""Causal self-attention."""

import math

import torch
from torch import nn


def causal_attention(q, k, v):
    """Attend from each position to itself and to those before it.

    q, k and v have shape (..., length, size), and so has the result.
    """
    ### BEGIN SOLUTION
    length, size = q.shape[-2:]
    scores = q @ k.transpose(-2, -1) / math.sqrt(size)
    is_later = torch.ones(length, length, dtype=torch.bool).triu(1)
    weights = torch.softmax(scores.masked_fill(is_later, -math.inf), dim=-1)
    return weights @ v
    ### END SOLUTION


class MultiHeadAttention(nn.Module):
    """Causal self-attention with several heads, each of size width / heads."""

    def __init__(self, width, heads):
        super().__init__()
        ### BEGIN SOLUTION
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width)
        self.value = nn.Linear(width, width)
        self.output = nn.Linear(width, width)
        ### END SOLUTION

    def forward(self, x):
        """x has shape (batch, length, width), and so has the result."""
        ### BEGIN SOLUTION
        batch, length, width = x.shape
        split = (batch, length, self.heads, width // self.heads)
        q = self.query(x).view(split).transpose(1, 2)
        k = self.key(x).view(split).transpose(1, 2)
        v = self.value(x).view(split).transpose(1, 2)
        attended = causal_attention(q, k, v)
        return self.output(attended.transpose(1, 2).reshape(batch, length, width))
        ### END SOLUTION
