"""Layer normalisation."""

import torch
from torch import nn


class LayerNorm(nn.Module):
    """Normalises the last axis, then scales and shifts each of its entries."""

    def __init__(self, width, eps=1e-5):
        super().__init__()
        # Your code here
        raise NotImplementedError

    def forward(self, x):
        """x has shape (..., width), and so has the result."""
        # Your code here
        raise NotImplementedError
