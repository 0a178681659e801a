"""The parts of the marking scheme that the three logistic assignments have in common."""

import numpy as np

from grader import Assignment, Case, Draw, Function, Plot, Task, expect

from . import problems, properties
from .data import Array, Inputs, with_ones

LOSS = r"J = -\frac{1}{m}\sum_{i=1}^{m}\left[y_i\,\ln\,h_i + (1-y_i)\,\ln(1-h_i)\right]"
SLOPE = r"\frac{\partial J}{\partial \theta_j} = \frac{1}{m}\sum_{i=1}^{m}(h_i - y_i)\,x_{ij}"
PENALTY = r" + \frac{\lambda}{2m}\sum_{j=1}^{n}\theta_j^2"
PENALTY_SLOPE = r" + \frac{\lambda}{m}\theta_j \quad \text{(with no λ term for } j = 0 \text{)}"


def numbers(draw: Draw) -> Inputs:
    shape = draw.in_turn([(), (3,), (2, 3), (), (8,), (4, 1), (3, 3), (5,)])
    z = np.asarray(draw.grid(shape, *draw.in_turn([(0.25, 3), (-4, 4), (-12, 12), (-3, -0.25)])))
    if draw.in_turn([False] * 6 + [True, False, True, False]):
        z = np.ceil(z).astype(int)  # A result stored in an array like this one loses its fraction.
    return {"z": z if shape else z.item()}


def declare_sigmoid(ex: Assignment, *, points: float) -> Task:
    sigmoid = ex.task(
        "sigmoid",
        takes=["z"],
        returns={"g": lambda case: np.shape(case.z)},
        formula=r"g(z) = \frac{1}{1 + e^{-z}}",
        stand_in="scipy.special:expit",
        given=not points,
        situations={
            "z is a single number": lambda case: np.ndim(case.z) == 0,
            "z holds floats, not integers": lambda case: np.asarray(case.z).dtype.kind == "f",
        },
        edges={
            "z is a single number": lambda case: np.ndim(case.z) == 0,
            "z holds integers": lambda case: np.asarray(case.z).dtype.kind == "i",
        },
    )
    sigmoid.matches(numbers, points=points, rtol=1e-4, atol=1e-6, decimals=4)
    return sigmoid


def declare_regularised_cost(ex: Assignment, name: str, alias: str) -> Task:
    return ex.task(
        name,
        aliases=[alias],
        takes=["theta", "X", "y", "lambda_"],
        returns={"J": (), "grad": lambda case: case.theta.shape},
        formula=f"{LOSS}{PENALTY}\n{SLOPE}{PENALTY_SLOPE}",
        situations=properties.SITUATIONS,
    )


def declare_predict(ex: Assignment) -> Task:
    """Worth 15 points, to which each assignment adds accuracy on its own data."""
    predict = ex.task(
        "predict",
        takes=["theta", "X"],
        returns={"labels": lambda case: (len(case.X),)},
        formula=r"\hat{y} = 1 \text{ if } g(\theta^T x) \ge 0.5 \text{, and } 0 \text{ otherwise}",
    )
    predict.matches(problems.boundary_cases, points=10)

    @predict.invariant(problems.boundary_problems, points=2)
    def negating_theta_flips_labels(f: Function, case: Case) -> None:
        """Negating θ turns every 0 into 1, and every 1 into 0."""
        flipped = f(case, theta=-case.theta)
        expect("the labels for −θ", flipped, equals=f(case) == 0)

    @predict.invariant(problems.boundary_problems, points=3)
    def only_the_side_matters(f: Function, case: Case) -> None:
        """Scaling θ moves no example across the boundary."""
        expect("the labels for θ/16", f(case, theta=case.theta / 16), equals=f(case))

    @predict.note
    def half_means_one(f: Function) -> None:
        """it does not predict 1 when the probability is exactly 0.5. That costs no points, but it
        is the course's rule."""
        expect("the labels", f(theta=np.zeros(2), X=np.ones((3, 2))), equals=1)

    predict.note(properties.vectorised)
    return predict


def classes(plot: Plot, features: Array, y: Array, names: tuple[str, str]) -> Plot:
    for label, name in enumerate(names):
        plot.points(features[y == label, 0], features[y == label, 1], name)
    return plot


def mesh(features: Array, size: int) -> tuple[Array, Array, Array]:
    """Two axes that span the data, and every point where they cross."""
    low, high = features.min(axis=0), features.max(axis=0)
    across, up = np.linspace(low - (high - low) / 20, high + (high - low) / 20, size).T
    return across, up, np.column_stack([axis.ravel() for axis in np.meshgrid(across, up)])
