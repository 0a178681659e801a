"""rates: choosing a learning rate.

Read rates-handout.html, fill in the functions, answer the questions, and run:  grade rates
"""

import numpy as np


def cost(theta, X, y):
    """Half the mean squared error of the predictions X @ theta."""
    # Your code here
    raise NotImplementedError


def descend(theta, X, y, rate, steps):
    """The cost after each step of gradient descent, as an array of shape (steps,)."""
    # Your code here
    raise NotImplementedError
