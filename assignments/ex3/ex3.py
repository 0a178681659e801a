"""ex3: one-vs-all classification.

Read ex3-handout.html, fill in the functions, and run:  grade ex3
Throughout, m is the number of examples and n the number of features.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit


def sigmoid(z):
    """Given: 1 / (1 + e^(-z)), for a number or for every entry of an array."""
    return expit(z)


def lr_cost_function(theta, X, y, lambda_):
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


def one_vs_all(X, y, num_labels, lambda_):
    """Train one classifier for each class, to tell that class from all the others.

    Row k of the result is the theta that minimises lr_cost_function when the examples of
    class k are labelled 1 and the rest 0. The handout shows how to call minimize.

    X: shape (m, n), with NO column of ones: add it yourself
    y: shape (m,), whole numbers from 0 to num_labels - 1
    num_labels: the number of classes, K
    lambda_: a number, the strength of the penalty
    Returns all_theta, shape (K, n + 1).
    """
    raise NotImplementedError  # Replace this line with your code.


def predict_one_vs_all(all_theta, X):
    """For each example, the class k whose classifier gives the largest sigmoid(theta_k · x_i).

    all_theta: shape (K, n + 1), from one_vs_all
    X: shape (m, n), with NO column of ones: add it yourself
    Returns labels, an array of shape (m,), of whole numbers from 0 to K - 1.
    """
    raise NotImplementedError  # Replace this line with your code.
