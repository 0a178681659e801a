"""Layer normalisation."""

import torch
from torch import nn


class LayerNorm(nn.Module):
    """Normalises the last axis, then scales and shifts each of its entries."""

    def __init__(self, width, eps=1e-5):
        super().__init__()
        ### BEGIN SOLUTION
        self.eps = eps
        self.scale = nn.Parameter(torch.ones(width))
        self.shift = nn.Parameter(torch.zeros(width))
        ### END SOLUTION

    def forward(self, x):
        """x has shape (..., width), and so has the result."""
        ### BEGIN SOLUTION
        mean = x.mean(dim=-1, keepdim=True)
        variance = x.var(dim=-1, keepdim=True, unbiased=False)
        normalised = (x - mean) / torch.sqrt(variance + self.eps)
        return normalised * self.scale + self.shift
        ### END SOLUTION
