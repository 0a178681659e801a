"""Mistakes in any cost, and in the penalty. Each is an edit to a line that the references share."""

from functools import partial

from grader import Mistake

SQUARES = "np.sum((z - y) ** 2) / (2 * m)"
COST_PENALTY = "lambda_ / (2 * m) * np.sum(weights**2)"
GRADIENT_PENALTY = "grad += lambda_ / m * weights"
WEIGHTS = "np.concatenate([[0], theta[1:]])"

summed = partial(
    Mistake,
    "sum-not-mean",
    idea="Your cost matches one that adds up over the examples without averaging.",
    question="Should twice as many examples make the cost twice as large?",
)
broadcast = partial(
    Mistake,
    "column-broadcast",
    idea="Your result matches one in which a column meets a 1-D array, and NumPy pairs every "
    "prediction with every label.",
    question="What shape do you get from an (m, 1) array minus an (m,) array?",
)


def in_any_cost(function):
    return [
        Mistake(
            "m-hard-coded",
            function=function,
            idea="Your result matches one that divides by a fixed number, whatever the size of "
            "the data.",
            question="Where does your m come from?",
            old="m = len(y)",
            new="m = {}",
            between=(3, 10_000),
        ),
        Mistake(
            "n-hard-coded",
            function=function,
            idea="Your function is right for a fixed number of features, and not for others.",
            question="Which line assumes how many columns X has?",
            old="z = X @ theta",
            new=[
                "z = X[:, :2] @ theta[:2]",
                "z = X[:, :3] @ theta[:3]",
                "z = X[:, [0, 1, 2]] @ theta[:3]",
                "z = X @ theta.reshape(2)",
                "z = X @ theta.reshape(3)",
            ],
        ),
    ]


def in_squared_error(function):
    return [
        *in_any_cost(function),
        summed(
            function=function, old=SQUARES, new=["np.sum((z - y) ** 2) / 2", "np.sum((z - y) ** 2)"]
        ),
        broadcast(
            function=function,
            old=SQUARES,
            new=["np.sum((z - y[:, None]) ** 2) / (2 * m)", "np.mean((z - y[:, None]) ** 2) / 2"],
        ),
        Mistake(
            "cost-missing-half",
            function=function,
            idea="Your cost matches the plain mean of the squared errors.",
            question="What else stands in front of the sum in the formula?",
            old=SQUARES,
            new="np.sum((z - y) ** 2) / m",
        ),
        Mistake(
            "sum-then-square",
            function=function,
            idea="Your cost matches one that adds the errors first and squares the total.",
            question="Should an error of +1 and an error of −1 cancel out?",
            old=SQUARES,
            new="np.sum(z - y) ** 2 / (2 * m)",
        ),
        Mistake(
            "half-m-precedence",
            function=function,
            idea="Your cost matches one that multiplies by m, where the formula divides.",
            question="In what order does Python work out a / b * c?",
            old=SQUARES,
            new="np.sum((z - y) ** 2) / 2 * m",
        ),
    ]


def in_gradient(function):
    return [
        Mistake(
            "gradient-missing-1/m",
            function=function,
            idea="Your gradient matches one that adds up over the examples without averaging.",
            question="The cost is an average. What does that mean for its slope?",
            old="- y) / m",
            new="- y)",
        ),
        Mistake(
            "gradient-sign",
            function=function,
            idea="Your gradient matches one whose errors have the opposite sign.",
            question="Is an error the prediction minus the label, or the other way round?",
            old="grad = X.T",
            new="grad = -X.T",
        ),
    ]


def in_penalty(function):
    in_cost = partial(Mistake, function=function, old=COST_PENALTY)
    in_grad = partial(Mistake, function=function, old=GRADIENT_PENALTY)
    return [
        in_cost(
            "cost-penalises-bias",
            idea="Your cost matches one that also penalises θ₀.",
            question="Which entries of θ should λ touch?",
            new="lambda_ / (2 * m) * np.sum(theta**2)",
        ),
        in_cost(
            "penalty-times-m",
            idea="Your cost matches one whose penalty is multiplied by m, not divided by it.",
            question="In what order does Python work out a / b * c?",
            new=["lambda_ / 2 * m * np.sum(weights**2)", "lambda_ / 2 * m * np.sum(theta**2)"],
        ),
        in_cost(
            "penalty-not-squared",
            idea="Your cost matches one whose penalty adds up the weights as they are.",
            question="Should a negative weight make the cost smaller?",
            new="lambda_ / (2 * m) * np.sum(weights)",
        ),
        in_cost(
            "penalty-missing-half",
            idea="Your cost matches one whose penalty is twice as large as the formula's.",
            question="What is λ divided by in the cost, and what in the gradient?",
            new="lambda_ / m * np.sum(weights**2)",
        ),
        in_cost(
            "cost-penalty-left-out",
            idea="Your cost matches one with no penalty.",
            question="Does your J change when λ does?",
            new="0",
        ),
        in_grad(
            "gradient-penalises-bias",
            idea="Your gradient matches one that also penalises θ₀.",
            question="Which entries of θ should λ touch?",
            new="grad += lambda_ / m * theta",
        ),
        in_grad(
            "gradient-penalty-missing-1/m",
            idea="Your gradient matches one whose penalty is m times too large.",
            question="Which terms of the gradient are divided by m?",
            new="grad += lambda_ * weights",
        ),
        in_grad(
            "gradient-adds-cost-penalty",
            idea="Your gradient matches one that adds the cost's squared penalty.",
            question="The gradient needs that penalty's slope. What is the derivative of θⱼ²?",
            new=[
                f"grad += {COST_PENALTY}",
                f"grad[1:] += {COST_PENALTY}",
                "grad += lambda_ / (2 * m) * weights**2",
                "grad += lambda_ / m * weights**2",
                "grad[1:] += lambda_ / m * np.sum(weights**2)",
            ],
        ),
        in_grad(
            "gradient-penalty-is-one-number",
            idea="Your gradient matches one that adds the same penalty to every entry.",
            question="Which weight should the penalty in entry j depend on?",
            new=[
                "grad += lambda_ / m * np.sum(weights)",
                "grad[1:] += lambda_ / m * np.sum(weights)",
                "grad += lambda_ / m * np.sum(theta)",
            ],
        ),
        in_grad(
            "gradient-penalty-left-out",
            idea="Your gradient matches one with no penalty.",
            question="The cost has a term in λ. What does it add to the slope?",
            new="pass",
        ),
        Mistake(
            "lambda-hard-coded",
            function=function,
            idea="Your result matches one that uses a fixed λ, whatever it is given.",
            question="Where does your function use its argument `lambda_`?",
            old="m = len(y)",
            new="m, lambda_ = len(y), {}",
            between=(0.05, 1000),
        ),
        Mistake(
            "spares-theta-1",
            function=function,
            idea="Your result matches one that leaves θ[1] out of the penalty, as Octave's "
            "numbering would suggest.",
            question="At which index does Python keep the bias?",
            old=WEIGHTS,
            new=["np.concatenate([[0, 0], theta[2:]])", "theta * (np.arange(len(theta)) != 1)"],
        ),
        Mistake(
            "theta-aliased",
            function=function,
            idea="Your result matches one in which θ₀ is set to zero before the predictions.",
            question="After `b = a`, does changing `b[0]` leave the array `a` alone?",
            old="z = X @ theta",
            new="theta[0] = 0\n    z = X @ theta",
        ),
    ]
