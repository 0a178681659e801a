"""One layer of a transformer."""

import torch.nn.functional as F
from torch import nn

from .attention import MultiHeadAttention
from .norm import LayerNorm


class Block(nn.Module):
    """Attention and then a feed-forward network, each after a norm and added to its input."""

    def __init__(self, width, heads, hidden):
        super().__init__()
        # Your code here
        raise NotImplementedError

    def forward(self, x):
        """x has shape (batch, length, width), and so has the result."""
        # Your code here
        raise NotImplementedError
