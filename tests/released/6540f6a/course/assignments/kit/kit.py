"""kit: the spread of a cloud of points."""

import numpy as np


def square(x):
    return np.asarray(x) * x


def spread(centre, points):
    raise NotImplementedError


def step(centre, points, rate):
    raise NotImplementedError


def undo(centre, points, rate):
    raise NotImplementedError


def length(x, kind):
    raise NotImplementedError
