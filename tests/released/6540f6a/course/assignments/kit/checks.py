"""A marking scheme that uses every public name of version 0.1.0."""

import numpy as np

from grader import Assignment, Case, Draw, Function, Limits, Plot, Task, expect

from ..shared.clouds import clouds

limits = Limits(seconds=3, memory_mb=1024, output_mb=1, result_mb=1, scratch_mb=2)
ex = Assignment(__file__, "A kit", limits=limits, preload=["scipy.optimize"])


def numbers(draw: Draw):
    return {"x": draw.grid(3, -2, 2), "kind": "plain"}


square: Task = ex.task(
    "square", takes=["x"], returns={"y": (3,)}, given=True, stand_in="numpy:square"
)
square.matches(numbers, points=0)

spread = ex.task(
    "spread",
    aliases=["computeSpread"],
    takes=["centre", "points"],
    returns={"J": (), "grad": lambda case: case.centre.shape},
    formula=r"J = \frac{1}{m}\sum_i \lVert c - p_i \rVert^2",
    situations={"there is one dimension": lambda case: case.centre.size == 1},
)
spread.matches(clouds, part="J", points=20, name="cost", title="J is right.", rtol=1e-4, atol=1e-5)
spread.matches(clouds, part="grad", points=15, count=5)
spread.gradient(clouds, wrt="centre", points=10, count=3)


@spread.measure(clouds, points=5, count=2, rtol=0.01, atol=0.01)
def lowest(f: Function, case: Case):
    """Its lowest point is the mean."""
    return f.minimise("centre", case)


@spread.note
def vectorised(f: Function):
    """it loops in Python."""
    few, many = (f.lines_run(centre=np.ones(1), points=np.ones((m, 1))) for m in (2, 50))
    assert many < few + 20


step = ex.task("step", takes=["centre", "points", "rate"], returns={"c": lambda c: c.centre.shape})
step.matches(clouds, points=15, also=lambda reference, case: reference(case, rate=case.rate))
step.gradient(
    clouds, wrt="centre", cost=spread, implied=lambda f, c: c.centre - f(c, rate=1.0), points=5
)


@step.invariant(clouds, points=10, count=3)
def descends(f: Function, case: Case):
    """A step lowers the spread, and stays within the bounds."""
    own = f.using(spread, as_written=True)
    cost, _ = own(case)
    expect("the spread", own(case, centre=f(case)).J, at_most=cost, at_least=0)
    expect("the centre", f.using(undo)(case, centre=f(case)), equals=case.centre, atol=0.01)


@step.accuracy(clouds, points=10, margin=0.1, metric="closeness", seconds=5)
def closeness(f: Function, case: Case):
    """Half a step reaches the best centre."""
    return -np.abs(f(case, rate=0.5) - f.using(spread).minimise("centre", case)).max()


@step.figure(clouds)
def pictures(f: Function, case: Case):
    """Every kind of plot"""
    moved, axis = f(case), np.arange(3.0)
    return [
        Plot("A step.", "x", "y").points(moved, moved, "to").line(axis, axis, "diagonal"),
        Plot("Contours.").contours(axis, axis, np.outer(axis, axis), [1], "level"),
        Plot("Bars.").bars(["to"], moved[:1], "first"),
        Plot("A table.").matrix([[1, 2], [3, 4]]),
        Plot("Pictures.").images(np.ones((1, 2, 2)), ["ink"]),
    ]


# Declared after the task whose check uses it.
undo = ex.task("undo", takes=["centre", "points", "rate"], returns={"c": lambda c: c.centre.shape})
undo.matches(clouds, points=10)

length = ex.task("length", takes=["x", "kind"], returns={"size": ()}, extra=True)
length.matches(numbers, points=5)

ex.question("why", "Why go downhill?", points=10, rubric={"Names the slope": 6, "Is clear": 4})
