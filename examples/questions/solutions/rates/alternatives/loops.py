def cost(theta, X, y):
    total = 0
    for row, target in zip(X, y, strict=True):
        total += (row @ theta - target) ** 2
    return total / (2 * len(y))


def descend(theta, X, y, rate, steps):
    history = []
    for _ in range(steps):
        slopes = [(row @ theta - target) * row for row, target in zip(X, y, strict=True)]
        theta = theta - rate * sum(slopes) / len(y)
        history.append(cost(theta, X, y))
    return history
