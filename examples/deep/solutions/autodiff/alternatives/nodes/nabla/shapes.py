"""A module of the student's own, from which gradients.py imports the task."""

import numpy as np


def unbroadcast(grad, shape):
    padded = (1,) * (np.ndim(grad) - len(shape)) + tuple(shape)
    axes = [axis for axis in range(len(padded)) if padded[axis] != np.shape(grad)[axis]]
    return np.sum(grad, tuple(axes)).reshape(shape)
