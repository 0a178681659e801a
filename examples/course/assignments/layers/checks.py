"""The marking scheme for layers."""

import numpy as np
from scipy.special import ndtr as standard_normal

from grader import Assignment, expect

from .cases import masks, one_unit_to_each_output, sizes, with_dropout, without_dropout

ex = Assignment(__file__, "Layers and dropout")


def shapes(case):
    n, hidden, out = case.n_in, case.n_hidden, case.n_out
    return {"W1": (n, hidden), "b1": (hidden,), "W2": (hidden, out), "b2": (out,)}


init = ex.task("init_params", takes=["n_in", "n_hidden", "n_out"], returns={"params": shapes})


@init.invariant(sizes, points=15, count=3)
def starts_at_random(f, case):
    """The weights are new normal draws of the stated spread, and the biases are 0."""
    params, again = f(case), f(case)
    for W, b in (("W1", "b1"), ("W2", "b2")):
        expect(f"`{b}`", params[b], equals=0)
        expect(f"`{W}` times √rows", params[W] * len(params[W]) ** 0.5, follows=standard_normal)
        assert (params[W] != again[W]).any(), f"Two calls give the same `{W}`."


mask = ex.task("dropout_mask", takes=["shape", "p", "rng"], returns={"mask": lambda c: c.shape})


@mask.measure(masks, points=10, what="the list of its different values")
def two_values(f, case):
    """Each entry is 0, or else 1 / (1 − p)."""
    return np.unique(f(case))


@mask.invariant(masks, points=10)
def drops_a_share(f, case):
    """Each entry is dropped with probability p, by a draw from `rng`."""
    first = f(case)
    expect("the share of zeros", first == 0, mean=case.p)
    expect("the share of pairs that are both 0", first[0::2] + first[1::2] == 0, mean=case.p**2)
    expect("the mask from an equal generator", f(case), equals=first)
    other = f(case, rng=np.random.default_rng(1000))  # No case has this seed.
    assert case.p == 0 or (other != first).any(), "Another `rng` gives the same mask."


forward = ex.task(
    "forward",
    takes=["params", "X", "p", "rng"],
    returns={"out": lambda case: (len(case.X), len(case.params["b2"])), "cache": object},
)
forward.matches(without_dropout, points=15)


@forward.invariant(one_unit_to_each_output, points=10, count=3)
def drops_hidden_units(f, case):
    """Dropout acts on each hidden unit separately, after the tanh, by a draw from `rng`."""
    hidden = f(case).out - case.params["b2"]
    is_dropped = np.abs(hidden) < 1e-6
    expect("the share of hidden units at 0", is_dropped, mean=case.p)
    expect("the other units", hidden[~is_dropped], equals=np.tanh(case.X[0, 0]) / (1 - case.p))
    assert (is_dropped != is_dropped[:, :1]).any(), "Each example loses all of its units, or none."
    outs = [f(case, X=case.X[:50], rng=np.random.default_rng(seed)).out for seed in (1, 1, 2)]
    expect("`out` from an equal generator", outs[1], equals=outs[0])
    assert (outs[2] != outs[0]).any(), "Another `rng` drops the same units."


backward = ex.task(
    "backward",
    takes=["params", "cache", "dout"],
    returns={"grads": lambda case: {name: value.shape for name, value in case.params.items()}},
    after=forward,
)
backward.matches(without_dropout, points=20)
backward.gradient(with_dropout, wrt="params", cost=forward, upstream="dout", points=20)
