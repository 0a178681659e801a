"""The decay comes first, and the moments are updated in place."""

import math

import torch


class AdamW(torch.optim.Optimizer):
    def __init__(self, params, lr=1e-3, betas=(0.9, 0.999), eps=1e-8, weight_decay=0.01):
        settings = {"lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay}
        super().__init__(params, settings)

    def step(self, closure=None):
        for group in self.param_groups:
            b1, b2 = group["betas"]
            for p in (p for p in group["params"] if p.grad is not None):
                state = self.state[p]
                if not state:
                    state.update(step=0, avg=torch.zeros_like(p), sq=torch.zeros_like(p))
                state["step"] += 1
                p.data.mul_(1 - group["lr"] * group["weight_decay"])
                state["avg"].lerp_(p.grad, 1 - b1)
                state["sq"].mul_(b2).addcmul_(p.grad, p.grad, value=1 - b2)
                root = state["sq"].sqrt() / math.sqrt(1 - b2 ** state["step"]) + group["eps"]
                p.data.addcdiv_(state["avg"], root, value=-group["lr"] / (1 - b1 ** state["step"]))
