import numpy as np


def square(x):
    return np.asarray(x) * x


def spread(centre, points):
    offsets = centre - points
    return np.sum(square(offsets)) / len(points), 2 * np.mean(offsets, axis=0)


def step(centre, points, rate):
    return centre + rate * 2 * (centre - points.mean(axis=0))


def undo(centre, points, rate):
    return (centre - 2 * rate * points.mean(axis=0)) / (1 - 2 * rate)


def length(x, kind):
    return np.sqrt(np.sum(square(x)))
