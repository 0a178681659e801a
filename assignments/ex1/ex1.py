"""ex1: linear regression.

Read ex1-handout.html, fill in the functions, and run:  grade ex1
Throughout, m is the number of examples and n the number of features.
"""

import numpy as np


def compute_cost(X, y, theta):
    """Half the mean squared error.

        J = (1/2m) Σ (theta · x_i - y_i)²,  summing over the examples i

    X: shape (m, n + 1), with a first column of ones
    y: shape (m,)
    theta: shape (n + 1,)
    Returns J, a number.
    """
    raise NotImplementedError  # Replace this line with your code.


def gradient_descent(X, y, theta, alpha, num_iters):
    """Take steps downhill from the given theta. Each step updates every θ_j at once:

        θ_j ← θ_j - (α/m) Σ (theta · x_i - y_i) x_ij,  summing over the examples i

    X: shape (m, n + 1), with a first column of ones
    y: shape (m,)
    theta: shape (n + 1,)
    alpha: a number, the learning rate
    num_iters: how many steps to take
    Returns theta, history: the final theta, and the cost after each step, shape (num_iters,).
    """
    raise NotImplementedError  # Replace this line with your code.


def feature_normalize(X):
    """Give each column mean 0 and standard deviation 1.

        X_norm_ij = (x_ij - mu_j) / sigma_j

    X: shape (m, n), with no column of ones; it may hold integers
    Returns X_norm, mu, sigma: shapes (m, n), (n,) and (n,).
    """
    raise NotImplementedError  # Replace this line with your code.


def normal_equation(X, y):
    """The best theta, found in one go.

        theta = (XᵀX)⁻¹ Xᵀ y

    X: shape (m, n + 1), with a first column of ones
    y: shape (m,)
    Returns theta, shape (n + 1,).
    """
    raise NotImplementedError  # Replace this line with your code.


def ridge_cost(X, y, theta, lambda_):
    """Extra, for bonus points: the cost with a penalty on the weights, and its gradient.

    With e_i = theta · x_i - y_i, summing over the examples i:
        J      = (1/2m) Σ e_i² + (λ/2m) (θ_1² + … + θ_n²)
        grad_0 = (1/m) Σ e_i x_i0
        grad_j = (1/m) Σ e_i x_ij + (λ/m) θ_j,  for j = 1 … n

    X: shape (m, n + 1), with a first column of ones
    y: shape (m,)
    theta: shape (n + 1,)
    lambda_: a number, the strength of the penalty
    Returns J, grad: a number, and an array of shape (n + 1,).
    """
    raise NotImplementedError  # Replace this line with your code.


def ridge_gradient_descent(X, y, theta, alpha, num_iters, lambda_):
    """Extra, for bonus points: descent on ridge_cost. Each step is theta ← theta - α grad.

    The arguments are those of gradient_descent and ridge_cost.
    Returns theta, history: the final theta, and the cost after each step, shape (num_iters,).
    """
    raise NotImplementedError  # Replace this line with your code.


def ridge_normal_equation(X, y, lambda_):
    """Extra, for bonus points: the theta that minimises ridge_cost.

        theta = (XᵀX + λL)⁻¹ Xᵀ y,  where L is the identity matrix with L_00 set to 0

    X: shape (m, n + 1), with a first column of ones
    y: shape (m,)
    lambda_: a number, the strength of the penalty
    Returns theta, shape (n + 1,).
    """
    raise NotImplementedError  # Replace this line with your code.
