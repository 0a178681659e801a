from functools import partial

from grader import Mistake, Waiver

from ..shared import costs
from ..shared.descent import in_descent

STATISTICS = "np.mean(X, axis=0), np.std(X, axis=0)"
NORMALISED = "X_norm = (X - mu) / sigma"

in_normalising = partial(Mistake, function="feature_normalize")
over_rows = partial(
    in_normalising,
    "normalises-rows",
    idea="Your result matches one that takes its statistics along each row.",
    question="Is a feature a row of X, or a column?",
)
reciprocal = partial(
    Mistake,
    "reciprocal-not-inverse",
    idea="Your θ matches one that takes 1 over each entry of the matrix.",
    question="Is that the same as the matrix's inverse?",
)


def either_deviation(*edits):
    return [edit.format(ddof=ddof) for edit in edits for ddof in (0, 1)]


MISTAKES = [
    *costs.in_squared_error("compute_cost"),
    *in_descent("gradient_descent", "X.T @ (X @ theta - y) / len(y)"),
    in_normalising(
        "normalises-all-entries",
        idea="Your result matches one that takes its statistics over the whole of X at once.",
        question="Should a weight in kilograms and an age in years share one mean and one spread?",
        old=STATISTICS,
        new=either_deviation(
            "np.mean(X), np.std(X, ddof={ddof})", "np.mean(X, axis=0), np.std(X, ddof={ddof})"
        ),
    ),
    over_rows(
        old=STATISTICS,
        new=[
            "np.mean(X, axis=1), np.std(X, axis=1)",
            *either_deviation(
                "np.mean(X, axis=1)[:, None], np.std(X, axis=1, ddof={ddof})[:, None]"
            ),
        ],
    ),
    in_normalising(
        "variance-not-deviation",
        idea="Your result matches one that divides by the variance.",
        question="How is the standard deviation related to the variance?",
        old="np.std(X, axis=0)",
        new=either_deviation("np.var(X, axis=0, ddof={ddof})"),
    ),
    in_normalising(
        "range-not-deviation",
        idea="Your result matches one that divides by the range, from smallest to largest.",
        question="Which measure of spread does the stub ask for?",
        old="np.std(X, axis=0)",
        new="np.ptp(X, axis=0)",
    ),
    in_normalising(
        "integer-features",
        idea="Your function is right when X holds floats, but not when it holds integers.",
        question="What happens to 0.7 when it is stored in an array of integers?",
        old=NORMALISED,
        new=[
            "X_norm = X.copy()\n    X_norm -= mu\n    X_norm /= sigma",
            *either_deviation(
                "sigma = np.std(X, axis=0, ddof={ddof})\n"
                "    X_norm = ((X - mu) / sigma).astype(X.dtype)",
                "sigma = np.std(X, axis=0, ddof={ddof})\n"
                "    X_norm = ((X - mu).astype(X.dtype) / sigma).astype(X.dtype)",
            ),
        ],
    ),
    reciprocal(
        function="normal_equation", old="np.linalg.lstsq(X, y)[0]", new="1 / (X.T @ X) @ (X.T @ y)"
    ),
    *costs.in_squared_error("ridge_cost"),
    *costs.in_gradient("ridge_cost"),
    *costs.in_penalty("ridge_cost"),
    *in_descent("ridge_gradient_descent", "ridge_cost(X, y, theta, lambda_)[1]"),
    reciprocal(
        function="ridge_normal_equation",
        old="np.linalg.solve(X.T @ X + lambda_ * L, X.T @ y)",
        new="1 / (X.T @ X + lambda_ * L) @ (X.T @ y)",
    ),
    Mistake(
        "ridge-penalises-bias",
        function="ridge_normal_equation",
        idea="Your θ matches one in which θ₀ is penalised too.",
        question="How does L differ from the identity matrix?",
        old="L[0, 0] = 0",
        new="pass",
    ),
]

WAIVERS = [
    Waiver(
        function,
        line="theta -= alpha * gradient",
        reason="Nothing forbids updating theta in place, and the textbook alternative does so.",
    )
    for function in ("gradient_descent", "ridge_gradient_descent")
]
