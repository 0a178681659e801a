import torch
from torch import nn


class LayerNorm(nn.Module):
    def __init__(self, width, eps=1e-5):
        super().__init__()
        self.beta = nn.Parameter(torch.zeros(1, width))
        self.gamma = nn.Parameter(torch.ones(1, width))
        self.epsilon = eps

    def forward(self, x):
        centred = x - x.mean(-1, True)
        return (
            self.gamma * centred * (centred.pow(2).mean(-1, True) + self.epsilon).rsqrt()
            + self.beta
        )
