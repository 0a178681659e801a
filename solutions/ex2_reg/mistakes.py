from grader import Waiver

from ..shared import costs, logistic
from ..shared.descent import in_descent

MISTAKES = [
    *logistic.IN_SIGMOID,
    *logistic.in_cost("cost_function_reg"),
    *costs.in_penalty("cost_function_reg"),
    *logistic.IN_PREDICT,
    *in_descent("gradient_descent_reg", "cost_function_reg(theta, X, y, lambda_)[1]"),
]

WAIVERS = [
    Waiver(
        "gradient_descent_reg",
        line="theta -= alpha * gradient",
        reason="Nothing forbids updating theta in place, and the textbook alternative does so.",
    ),
]
