"""The marking scheme for optimisers."""

from collections.abc import Sequence

import numpy as np

from grader import ArrayOf, Assignment, expect

from .cases import batches, datasets, slopes

ex = Assignment(__file__, "Optimisers")
POINT = {"x": lambda case: case.x.shape}

momentum = ex.task("momentum", takes=["gradient", "x", "rate", "beta", "steps"], returns=POINT)
momentum.matches(slopes, points=20)
momentum.unchanged(slopes, points=5)

adam = ex.task(
    "adam",
    takes=["gradient", "x", "rate", "steps", "*", "beta1", "beta2", "epsilon"],
    returns=POINT,
    situations={"it takes a single step": lambda case: case.steps == 1},
)
adam.matches(slopes, points=25)
adam.unchanged(slopes, points=5)

minibatches = ex.task(
    "minibatches", takes=["m", "size", "rng"], returns={"batches": Sequence[ArrayOf(int)]}
)


@minibatches.measure(batches, points=10, what="the list of their sizes")
def sizes(f, case):
    """Each batch is full, but for the last."""
    return [len(batch) for batch in f(case)]


@minibatches.invariant(batches, points=10, count=3)
def shuffled(f, case):
    """Each index comes once, in an order that `rng` decides."""
    orders = [np.concatenate(f(case, rng=np.random.default_rng(seed))) for seed in range(100)]
    for order in orders:
        expect("the indices", order, equals=np.arange(case.m), up_to="order")
    is_near = np.abs(np.diff(np.concatenate(f(case, m=400)))) < 10  # By chance, 1 in 22 is.
    assert is_near.mean() < 0.25, "With m = 400, indices that began close together stay so."
    expect("the share of calls that start with 0", [o[0] == 0 for o in orders], mean=1 / case.m)
    expect("the batches from an equal generator", f(case), equals=f(case))


sgd = ex.task(
    "sgd", takes=["gradient", "x", "data", "rate", "size", "epochs", "rng"], returns=POINT
)


@sgd.invariant(datasets, points=10)
def sees_every_row(f, case):
    """Each epoch goes through all of the rows, in batches, in a new order from `rng`."""
    seen, m = [rows[:, 0] for _, rows in f.calls_to("gradient", case)], len(case.data)
    one_epoch = [min(case.size, m - start) for start in range(0, m, case.size)]
    expect("the batches' sizes", [len(rows) for rows in seen], equals=one_epoch * case.epochs)
    epochs = np.concatenate(seen).reshape(case.epochs, m)
    expect("each epoch's rows, sorted", np.sort(epochs), equals=np.arange(m))
    assert (epochs[0] != epochs[1]).any(), "Two epochs have the same order."
    calls = f.calls_to("gradient", case, rng=np.random.default_rng(1000))  # No case has this seed.
    other = [row[0] for _, rows in calls for row in rows]
    assert other != list(epochs.flat), "Another `rng` gives the same order."
    expect("x from an equal generator", f(case), equals=f(case))


@sgd.invariant(datasets, points=15)
def steps_down_each_batch(f, case):
    """Each batch moves x by `rate` times its gradient, downhill."""
    x, calls = case.x, f.calls_to("gradient", case)
    assert calls, "`gradient` is never called."
    for _, rows in calls:
        x = x - case.rate * case.gradient(x, rows)
    expect("x after your batches", f(case), equals=x)
