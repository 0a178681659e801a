"""The marking scheme for functional. JAX compiles afresh for each shape, so there are few."""

from itertools import pairwise
from statistics import NormalDist

import jax
import numpy as np

from grader import Assignment, expect

ex = Assignment(__file__, "Private gradients in JAX")

INPUTS, HIDDEN, OUTPUTS, EXAMPLES = 3, 4, 2, 5
NOISY = (60, 50)  # the shape of a leaf that is large enough to judge its noise


def normal(draw, *shape):
    """Draw a JAX array. NumPy does the work, so that nothing is compiled for it."""
    entries = np.random.default_rng(draw.integer(0, 10**6)).normal(size=shape)
    return jax.device_put(entries.round(2).astype(np.float32))


def network(draw, *sizes):
    return [{"w": normal(draw, m, n), "b": normal(draw, n)} for m, n in pairwise(sizes)]


def examples(draw):
    params = network(draw, INPUTS, HIDDEN, OUTPUTS)
    return {"params": params, "x": normal(draw, INPUTS), "y": normal(draw, OUTPUTS)}


def depths(draw):
    hidden = [HIDDEN] * draw.in_turn([1, 2])
    return {"params": network(draw, INPUTS, *hidden, OUTPUTS), "x": normal(draw, INPUTS)}


predict = ex.task("predict", takes=["params", "x"], returns={"output": (OUTPUTS,)})
predict.matches(depths, points=20, count=4)

loss = ex.task(
    "loss",
    takes=["params", "x", "y"],
    returns={"loss": ()},
    formula=r"\sum_j (\mathrm{predict}(x)_j - y_j)^2",
)
loss.matches(examples, points=10, count=4)
loss.autograd(examples, points=5, wrt="params", count=2)


def batches(draw):
    xs, ys = normal(draw, EXAMPLES, INPUTS), normal(draw, EXAMPLES, OUTPUTS)
    return {"params": network(draw, INPUTS, HIDDEN, OUTPUTS), "xs": xs, "ys": ys}


def with_a_row_for_each_example(case):
    return [{name: (EXAMPLES, *layer[name].shape) for name in layer} for layer in case.params]


gradients = ex.task(
    "example_gradients",
    takes=["params", "xs", "ys"],
    returns={"gradients": with_a_row_for_each_example},
)
gradients.matches(batches, points=20, count=3)


def trees(draw):
    first, second = normal(draw, INPUTS, HIDDEN), normal(draw, HIDDEN)
    tree = {"w": first, "rest": [second, {"b": normal(draw, HIDDEN)}]}
    return {"tree": tree, "most": draw.in_turn([0.5, 20.0, 2.0])}


clip = ex.task(
    "clip",
    takes=["tree", "most"],
    returns={"clipped": {"w": (INPUTS, HIDDEN), "rest": [(HIDDEN,), {"b": (HIDDEN,)}]}},
    formula=r"g \cdot \min\left(1, \frac{\text{most}}{\lVert g \rVert}\right)",
)
clip.matches(trees, points=20, count=3)


def keyed(draw):
    seed = draw.integer(0, 999)
    return {
        "key": jax.random.key(seed),
        "other_key": jax.random.key(seed + 1),
        "tree": {"first": normal(draw, *NOISY), "second": [normal(draw, *NOISY)]},
        "sigma": draw.in_turn([0.25, 3.0]),
    }


def noise(f, case, key):
    """Return what the student's function adds to each of the two leaves."""
    noisy = f(case, key=key)
    return noisy["first"] - case.tree["first"], noisy["second"][0] - case.tree["second"][0]


add_noise = ex.task(
    "add_noise",
    takes=["key", "tree", "sigma"],
    returns={"noisy": {"first": NOISY, "second": [NOISY]}},
)


@add_noise.invariant(keyed, points=10, count=2)
def is_normal(f, case):
    """The noise on each leaf is normal, with mean 0 and standard deviation `sigma`."""
    for added in noise(f, case, case.key):
        expect("the noise", added, follows=np.vectorize(NormalDist(0, case.sigma).cdf))


@add_noise.invariant(keyed, points=10, count=2)
def is_independent(f, case):
    """Each entry of each leaf gets noise of its own."""
    first, second = (added > 0 for added in noise(f, case, case.key))
    expect("the share of noise with one sign in both leaves", first == second, mean=0.5)
    expect("the share with one sign in two rows", first[0::2] == first[1::2], mean=0.5)
    expect("the share with one sign in two columns", first[:, 0::2] == first[:, 1::2], mean=0.5)


@add_noise.invariant(keyed, points=5, count=2)
def follows_the_key(f, case):
    """The same key gives the same noise, and another key gives other noise."""
    first, other = noise(f, case, case.key)[0], noise(f, case, case.other_key)[0]
    expect("the noise from the same key again", noise(f, case, case.key)[0], equals=first)
    expect("the share of noise with one sign for two keys", (first > 0) == (other > 0), mean=0.5)
