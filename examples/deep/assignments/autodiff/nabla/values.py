"""What an operation computes, on plain arrays."""

import numpy as np


def logsumexp(x):
    """log(sum(exp(row))) for each row of the matrix x, even if exp(row) would overflow."""
    # Your code here
    raise NotImplementedError
