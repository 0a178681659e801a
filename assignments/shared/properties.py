"""What is true of every cost, penalty and descent in the course."""

from typing import Any

import numpy as np

from grader import Case, Function, expect

from .data import Array, with_ones

SITUATIONS = {
    "there is one feature": lambda case: case.X.shape[1] == 2,
    "there are two features": lambda case: case.X.shape[1] == 3,
    "λ = 0": lambda case: case.lambda_ == 0,
}


def cost(f: Function, case: Case, **changes: Any) -> Any:
    answer = f(case, **changes)
    return answer if isinstance(answer, np.ndarray) else answer.J


def never_negative(f: Function, case: Case) -> None:
    """The cost is never negative."""
    expect("the cost", cost(f, case), at_least=0)


def convex(f: Function, case: Case) -> None:
    """The cost is convex: halfway between two θs, it is at most the average of their costs."""
    ends = cost(f, case), cost(f, case, theta=-case.theta / 2)
    halfway = cost(f, case, theta=case.theta / 4)
    expect("the cost halfway from θ to −θ/2", halfway, at_most=(ends[0] + ends[1]) / 2)


def an_average(f: Function, case: Case) -> None:
    """The cost is an average: listing every example twice, in another order, changes nothing."""
    rows = np.arange(2 * len(case.y), 0, -1) % len(case.y)
    # λ is divided by m too, so twice the rows need twice the λ.
    twice = cost(f, case, X=case.X[rows], y=case.y[rows], lambda_=2 * case.lambda_)
    expect("the cost of the doubled examples", twice, equals=cost(f, case))


def ln_2_at_zero(f: Function, case: Case) -> None:
    """At θ = 0 every prediction is a coin toss, which costs ln 2."""
    expect("the cost at θ = 0", f(case, theta=0 * case.theta).J, equals=np.log(2))


def labels_are_symmetric(f: Function, case: Case) -> None:
    """Swapping the two labels and negating θ leaves the cost alone."""
    swapped = f(case, theta=-case.theta, y=1 - case.y).J
    expect("the cost after the swap", swapped, equals=f(case).J)


def no_penalty_at_lambda_zero(f: Function, case: Case) -> None:
    """With λ = 0 only the predictions matter: doubling the weights and halving X costs nothing."""
    scale = np.full(len(case.theta), 2.0)
    scale[0] = 1
    rescaled = f(case, theta=case.theta * scale, X=case.X / scale, lambda_=0.0).J
    expect("the cost with doubled weights", rescaled, equals=f(case, lambda_=0.0).J)


def bias_is_not_penalised(f: Function, case: Case) -> None:
    """λ leaves the bias alone."""
    only_bias = case.theta * (np.arange(len(case.theta)) == 0)
    free, held = (f(case, theta=only_bias, lambda_=lambda_) for lambda_ in (0.0, 10.0))
    expect("the cost at λ = 10, with all of θ but θ₀ set to zero,", held.J, equals=free.J)
    expect("the bias's gradient at λ = 10", held.grad[0], equals=free.grad[0])


def expect_shrinking(loose: Array, tight: Array) -> None:
    sizes = np.linalg.norm(loose[1:]), np.linalg.norm(tight[1:])
    expect("the weights' length at the larger λ", sizes[1], at_most=0.9 * sizes[0], atol=0.01)


def larger_lambda_shrinks(f: Function, case: Case) -> None:
    """A larger λ makes the best weights smaller."""
    start = 0 * case.theta
    expect_shrinking(*(f.minimise("theta", case, theta=start, lambda_=x) for x in (1.0, 50.0)))


def never_climbs(f: Function, case: Case) -> None:
    """With a small α, the cost never rises from one step to the next."""
    history = f(case, alpha=0.012, num_iters=10).history
    expect("the cost after a step", history[1:], at_most=history[:-1], rtol=1e-5)


def steps_add_up(f: Function, case: Case) -> None:
    """Two steps and then three more end where five steps do."""
    resumed = f(case, theta=f(case, alpha=0.05, num_iters=2).theta, alpha=0.05, num_iters=3)
    expect("θ after 2 + 3 steps", resumed.theta, equals=f(case, alpha=0.05, num_iters=5).theta)


def history_before_each_step(reference: Function, case: Case) -> Any:
    at_start = reference(case, alpha=0.0).history[:1]
    return np.concatenate([at_start, reference(case).history[:-1]])


def vectorised(f: Function) -> None:
    """it loops over the examples in Python. That costs no points, but one product with `@` does
    the same work far faster."""

    def lines(m: int) -> int:
        X, y, theta = with_ones(np.arange(m) / m), np.arange(m) % 2.0, np.array([0.5, -0.25])
        return f.lines_run(X=X, y=y, theta=theta, lambda_=1.0, alpha=0.1, num_iters=1)

    assert lines(40) < lines(4) + 30
