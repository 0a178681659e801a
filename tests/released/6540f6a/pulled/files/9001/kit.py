import numpy as np


def computeSpread(centre, points):
    J, grad = 0, 0
    for point in points:
        J += (centre - point) @ (centre - point) / len(points)
        grad = grad + 2 * (centre - point) / len(points)
    return J, grad


def step(centre, points, rate):
    return np.float32(centre - rate * computeSpread(centre, points)[1])


def undo(centre, points, rate):
    middle = sum(points) / len(points)
    return middle + (centre - middle) / (1 - 2 * rate)


def length(x, kind):
    return np.linalg.norm(x)
