"""rates: choosing a learning rate.

Read rates-handout.html, fill in the functions, answer the questions, and run:  grade rates
"""

import numpy as np


def cost(theta, X, y):
    """Half the mean squared error of the predictions X @ theta."""
    ### BEGIN SOLUTION
    return np.mean((X @ theta - y) ** 2) / 2
    ### END SOLUTION


def descend(theta, X, y, rate, steps):
    """The cost after each step of gradient descent, as an array of shape (steps,)."""
    ### BEGIN SOLUTION
    history = np.zeros(steps)
    for step in range(steps):
        theta = theta - rate * X.T @ (X @ theta - y) / len(y)
        history[step] = cost(theta, X, y)
    return history
    ### END SOLUTION
