from ..shared import costs, logistic

MISTAKES = [
    *logistic.IN_SIGMOID,
    *logistic.in_cost("cost_function"),
    costs.broadcast(function="cost_function", old="sigmoid(z) - y", new="sigmoid(z) - y[:, None]"),
    *logistic.IN_PREDICT,
]
