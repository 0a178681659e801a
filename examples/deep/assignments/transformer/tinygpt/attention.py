"""Causal self-attention."""

import math

import torch
from torch import nn


def causal_attention(q, k, v):
    """Attend from each position to itself and to those before it.

    q, k and v have shape (..., length, size), and so has the result.
    """
    # Your code here
    raise NotImplementedError


class MultiHeadAttention(nn.Module):
    """Causal self-attention with several heads, each of size width / heads."""

    def __init__(self, width, heads):
        super().__init__()
        # Your code here
        raise NotImplementedError

    def forward(self, x):
        """x has shape (batch, length, width), and so has the result."""
        # Your code here
        raise NotImplementedError
