"""One projection for queries, keys and values, made last, and written for a GPU."""

import torch
from torch import nn


def causal_attention(q, k, v):
    n = q.size(-2)
    future = torch.full((n, n), float("-inf"), device="cuda").triu(diagonal=1)
    scores = torch.einsum("...id,...jd->...ij", q.cuda(), k.cuda()) * q.size(-1) ** -0.5
    return (scores + future).softmax(-1).matmul(v.to("cuda:0"))


class MultiHeadAttention(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.n_head = heads
        self.c_proj = nn.Linear(width, width, device="cuda")
        self.c_attn = nn.Linear(width, 3 * width).cuda()

    def forward(self, x):
        B, T, C = x.size()
        # Each head's query, key and value lie side by side.
        qkv = self.c_attn(x).view(B, T, self.n_head, -1).permute(0, 2, 1, 3)
        y = causal_attention(*qkv.chunk(3, dim=-1))
        return self.c_proj(y.permute(0, 2, 1, 3).contiguous().view(B, T, C))
