"""The forward function comes in under another name."""

import numpy as np

from .shapes import unbroadcast
from .values import logsumexp as forward

__all__ = ["logsumexp", "unbroadcast"]


def logsumexp(grad, x):
    return (np.exp(x.T - forward(x)) * grad).T
