"""ex2_reg: regularised logistic regression.

Read ex2_reg-handout.html, fill in the functions, and run:  grade ex2_reg
Throughout, m is the number of examples and n the number of features.
"""

import numpy as np
from scipy.special import expit


def sigmoid(z):
    """Given: 1 / (1 + e^(-z)), for a number or for every entry of an array."""
    return expit(z)


def map_feature(x1, x2, degree=6):
    """Given: a column for each product x1^a · x2^b with a + b ≤ degree. The first is all ones."""
    return np.column_stack([x1 ** (i - j) * x2**j for i in range(degree + 1) for j in range(i + 1)])


def cost_function_reg(theta, X, y, lambda_):
    """The logistic cost with a penalty on the weights, and its gradient.

    With h_i = sigmoid(theta · x_i), summing over the examples i:
        J      = -(1/m) Σ [y_i ln(h_i) + (1 - y_i) ln(1 - h_i)] + (λ/2m) (θ_1² + … + θ_n²)
        grad_0 = (1/m) Σ (h_i - y_i) x_i0
        grad_j = (1/m) Σ (h_i - y_i) x_ij + (λ/m) θ_j,  for j = 1 … n

    theta: shape (n + 1,)
    X: shape (m, n + 1), with a first column of ones
    y: shape (m,), each 0 or 1
    lambda_: a number, the strength of the penalty
    Returns J, grad: a number, and an array of shape (n + 1,).
    """
    raise NotImplementedError  # Replace this line with your code.


def predict(theta, X):
    """The label of each example: 1 where sigmoid(theta · x_i) is at least 0.5, and else 0.

    theta: shape (n + 1,)
    X: shape (m, n + 1), with a first column of ones
    Returns labels, an array of shape (m,).
    """
    raise NotImplementedError  # Replace this line with your code.


def gradient_descent_reg(X, y, theta, alpha, num_iters, lambda_):
    """Extra, for bonus points: descent on cost_function_reg. Each step is theta ← theta - α grad.

    X, y, theta and lambda_ are as in cost_function_reg, but note their order.
    alpha: a number, the learning rate
    num_iters: how many steps to take
    Returns theta, history: the final theta, and the cost after each step, shape (num_iters,).
    """
    raise NotImplementedError  # Replace this line with your code.
