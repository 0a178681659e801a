from tinygpt.attention import MultiHeadAttention
from tinygpt.norm import LayerNorm
from torch import nn


class Block(nn.Module):
    def __init__(self, width, heads, hidden):
        super().__init__()
        self.mlp = nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, width))
        self.norms = nn.ModuleList([LayerNorm(width), LayerNorm(width)])
        self.attn = MultiHeadAttention(width, heads)

    def forward(self, x):
        h = self.attn(self.norms[1](x))
        h += x
        return h + self.mlp(self.norms[0](h))
