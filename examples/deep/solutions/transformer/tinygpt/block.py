"""One layer of a transformer."""

import torch.nn.functional as F
from torch import nn

from .attention import MultiHeadAttention
from .norm import LayerNorm


class Block(nn.Module):
    """Attention and then a feed-forward network, each after a norm and added to its input."""

    def __init__(self, width, heads, hidden):
        super().__init__()
        ### BEGIN SOLUTION
        self.attention_norm = LayerNorm(width)
        self.attention = MultiHeadAttention(width, heads)
        self.network_norm = LayerNorm(width)
        self.up = nn.Linear(width, hidden)
        self.down = nn.Linear(hidden, width)
        ### END SOLUTION

    def forward(self, x):
        """x has shape (batch, length, width), and so has the result."""
        ### BEGIN SOLUTION
        x = x + self.attention(self.attention_norm(x))
        return x + self.down(F.relu(self.up(self.network_norm(x))))
        ### END SOLUTION
