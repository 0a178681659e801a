"""What an operation computes, on plain arrays."""

import numpy as np


def logsumexp(x):
    """log(sum(exp(row))) for each row of the matrix x, even if exp(row) would overflow."""
    ### BEGIN SOLUTION
    largest = x.max(axis=1)
    return largest + np.log(np.exp(x - largest[:, None]).sum(axis=1))
    ### END SOLUTION
