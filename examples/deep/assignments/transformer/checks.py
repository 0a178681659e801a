"""The marking scheme for transformer."""

import torch

from grader import Assignment, expect

ex = Assignment(__file__, "A transformer's parts")
ex.forbid(
    "torch.nn.functional.scaled_dot_product_attention",
    "torch.nn.MultiheadAttention",
    "torch.nn.TransformerEncoderLayer",
    "torch.nn.LayerNorm",
    "torch.nn.functional.layer_norm",
    "torch.optim.Adam",
    "torch.optim.AdamW",
)


def like_x(case):
    return case.x.shape


def triples(draw):
    shape = draw.in_turn([(3, 2), (1, 4, 3), (2, 3, 5, 4)])
    return {name: torch.randn(shape, requires_grad=True) for name in "qkv"}


attention = ex.task(
    "causal_attention",
    takes=["q", "k", "v"],
    returns={"attended": lambda case: case.q.shape},
    formula=r"\mathrm{softmax}\left(\frac{Q K^\top}{\sqrt{d}} + M\right) V",
)
attention.matches(triples, points=14, count=6)
attention.autograd(triples, points=6)


def sequences(draw):
    batch, length, width, heads = draw.in_turn([(1, 3, 4, 2), (2, 4, 6, 3), (3, 5, 6, 2)])
    x = torch.randn(batch, length, width, requires_grad=True)
    return {"width": width, "heads": heads, "hidden": width + 4, "x": x}


ex.class_task("MultiHeadAttention", takes=["width", "heads"])
heads = ex.task("MultiHeadAttention.forward", takes=["x"], returns={"attended": like_x})
heads.matches(sequences, points=16, count=3)
heads.autograd(sequences, points=6)


def rows(draw):
    shape = draw.in_turn([(2, 3), (2, 3, 4), (1, 5)])
    x = torch.randn(shape, requires_grad=True)
    if draw.in_turn([False, True]):
        return {"width": shape[-1], "eps": 0.5, "x": x}
    return {"width": shape[-1], "x": x}


norm_class = ex.class_task("LayerNorm", takes=["width", "eps"], optional=["eps"])


@norm_class.invariant(rows, points=4, count=3)
def starts_plain(f, case):
    """A new layer has a shift that is all 0, and a scale that is all 1."""
    starts = [p.ravel() for p in f.instance(case).parameters()]
    wanted = [[0.0] * case.width, [1.0] * case.width]
    expect("the list of its parameters", starts, equals=wanted, up_to="order")


norm = ex.task(
    "LayerNorm.forward",
    takes=["x"],
    returns={"y": like_x},
    formula=r"y = \gamma \odot \frac{x - \mu}{\sqrt{\sigma^2 + \epsilon}} + \beta",
)
norm.matches(rows, points=10, count=6)
norm.autograd(rows, points=4)

ex.class_task("Block", takes=["width", "heads", "hidden"])
block = ex.task("Block.forward", takes=["x"], returns={"y": like_x})
block.matches(sequences, points=14, count=3)
block.autograd(sequences, points=6)


def descents(draw):
    shapes = draw.in_turn([[(3,)], [(2, 3), (2,)], [(2,), (2,), (1, 3)]])
    return {
        "params": [torch.nn.Parameter(torch.randn(shape)) for shape in shapes],
        "lr": draw.choice([0.1, 0.25]),
        "betas": draw.choice([(0.5, 0.75), (0.8, 0.9)]),
        "eps": draw.in_turn([1e-8, 0.5]),
        "weight_decay": draw.in_turn([0.0, 0.25, 0.5]),
        "gradients": [[torch.randn(shape) for shape in shapes] for _ in range(4)],
    }


def descend(optimiser, params, gradients):
    """Take a step for each list of gradients. The last parameter has none in the second step."""
    for number, step in enumerate(gradients):
        for p, gradient in zip(params, step, strict=True):
            p.grad = gradient
        if number == 1:
            params[-1].grad = None
        optimiser.step()
    return params


ex.class_task("AdamW", takes=["params", "lr", "betas", "eps", "weight_decay"])
step = ex.task(
    "AdamW.step",
    takes=[],
    formula=r"\theta \leftarrow \theta - \alpha \left(\frac{\hat m}{\sqrt{\hat v} + \epsilon}"
    r" + \lambda \theta\right)",
)


@step.measure(descents, points=20, count=6, what="`params`")
def four_steps(f, case):
    """Four steps, with the gradients that are given, move the parameters as AdamW does."""
    return f.run(descend, case)
