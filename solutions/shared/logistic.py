"""Mistakes in the sigmoid, the logistic cost and its predictions."""

from functools import partial

from grader import Mistake

from . import costs

LOSSES = "y * np.logaddexp(0, -z) + (1 - y) * np.logaddexp(0, z)"
MEAN = "np.sum(losses) / m"

IN_SIGMOID = [
    Mistake(
        "sigmoid-sign",
        function="sigmoid",
        idea="Your sigmoid matches its mirror image: it falls as z rises.",
        question="What should the exponential do as z grows large?",
        old="-np.asarray",
        new="np.asarray",
    ),
    Mistake(
        "sigmoid-scalars-only",
        function="sigmoid",
        idea="Your sigmoid is right for a single number, but fails on an array.",
        question="Which of the operations in it can take only one number at a time?",
        old="np.asarray(z, dtype=float)",
        new="float(z)",
    ),
]

IN_PREDICT = [
    Mistake(
        "threshold-without-sigmoid",
        function="predict",
        idea="Your labels match ones that compare Xθ itself with 0.5.",
        question="Is 0.5 a threshold for the score, or for the probability?",
        old=">= 0",
        new=">= 0.5",
    ),
    Mistake(
        "returns-probabilities",
        function="predict",
        idea="Your result matches the probabilities, not the labels.",
        question="What turns a probability into a 0 or a 1?",
        old="(X @ theta >= 0).astype(int)",
        new="sigmoid(X @ theta)",
    ),
]


def _losses(h, rest):
    return f"-y * np.log({h}) - (1 - y) * np.log({rest})"


def in_cost(function):
    mistake = partial(Mistake, function=function)
    no_sigmoid = partial(
        mistake,
        "missing-sigmoid",
        idea="Your result matches one that uses Xθ itself as the prediction h.",
        question="What makes h a probability, between 0 and 1?",
    )
    return [
        *costs.in_any_cost(function),
        *costs.in_gradient(function),
        costs.summed(function=function, old=MEAN, new="np.sum(losses)"),
        costs.broadcast(
            function=function,
            old=f"{LOSSES}\n    J = {MEAN}",
            new=[
                f"{LOSSES.replace('y', 'y[:, None]')}\n    J = {total}"
                for total in (MEAN, "np.mean(losses)")
            ],
        ),
        mistake(
            "cost-sign",
            idea="Your cost matches one whose logarithms have the opposite sign.",
            question="The log of a probability is negative. What sign should a cost have?",
            old=MEAN,
            new=f"-{MEAN}",
        ),
        mistake(
            "cost-divided-by-2m",
            idea="Your cost matches one that is halved, like linear regression's.",
            question="What stands in front of the sum in the logistic cost?",
            old=MEAN,
            new=f"{MEAN} / 2",
        ),
        mistake(
            "log-base",
            idea="Your cost matches one that takes logarithms to another base than e.",
            question="Which of NumPy's logarithms is ln?",
            old=MEAN,
            new=[f"{MEAN} / np.log(10)", f"{MEAN} / np.log(2)"],
        ),
        no_sigmoid(old=LOSSES, new=_losses("z", "1 - z")),
        no_sigmoid(old="sigmoid(z) - y", new="z - y"),
        mistake(
            "large-epsilon",
            idea="Your cost matches one with a large safety margin inside its logarithms.",
            question="How small must such a margin be for it not to change the answer?",
            old=LOSSES,
            new=[_losses(f"sigmoid(z) + {e}", f"sigmoid(-z) + {e}") for e in (0.1, 0.05, 0.01)]
            + [_losses("np.clip(sigmoid(z), 0.1, 0.9)", "np.clip(sigmoid(-z), 0.1, 0.9)")],
        ),
    ]
