"""Adam, with decoupled weight decay."""

import torch


class AdamW(torch.optim.Optimizer):
    def __init__(self, params, lr=1e-3, betas=(0.9, 0.999), eps=1e-8, weight_decay=0.01):
        settings = {"lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay}
        super().__init__(params, settings)

    @torch.no_grad()
    def step(self):
        """Update in place each parameter that has a gradient.

        `self.state[p]` is a dict, empty at first, for what you need to remember about `p`.
        """
        for group in self.param_groups:
            for p in group["params"]:
                if p.grad is None:
                    continue
                ### BEGIN SOLUTION
                beta1, beta2 = group["betas"]
                state = self.state[p]
                t = state["t"] = state.get("t", 0) + 1
                m = state["m"] = beta1 * state.get("m", 0) + (1 - beta1) * p.grad
                v = state["v"] = beta2 * state.get("v", 0) + (1 - beta2) * p.grad**2
                direction = m / (1 - beta1**t) / (torch.sqrt(v / (1 - beta2**t)) + group["eps"])
                p -= group["lr"] * (direction + group["weight_decay"] * p)
                ### END SOLUTION
