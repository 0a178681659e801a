"""Five questions on ex2, which every peer is given to ask."""

import numpy as np
from scipy.optimize import minimize

_random = np.random.RandomState(0)
X = np.column_stack([np.ones(60), _random.uniform(-1, 1, (60, 2))])
THETA = np.array([0.3, -1.5, 1.0])
Y = (X @ THETA + _random.normal(0, 0.3, 60) > 0) * 1.0
H = 1 / (1 + np.exp(-X @ THETA))


def _cost(work, theta):
    J, grad = (work.get("cost_function") or work["costFunction"])(theta.copy(), X, Y)
    return np.asarray(J).item(), np.ravel(grad).astype(float)


def sigmoid(work):
    assert np.allclose(work["sigmoid"](X @ THETA), H, atol=1e-4)


def cost(work):
    assert np.isclose(_cost(work, THETA)[0], -np.mean(np.log(np.where(Y, H, 1 - H))), rtol=1e-3)


def gradient(work):
    assert np.allclose(_cost(work, THETA)[1], X.T @ (H - Y) / 60, atol=1e-4)


def predict(work):
    assert np.array_equal(np.ravel(work["predict"](THETA, X)), H >= 0.5)


def accuracy(work):
    theta = minimize(lambda t: _cost(work, t), np.zeros(3), jac=True, method="L-BFGS-B").x
    assert np.mean(np.ravel(work["predict"](theta, X)) == Y) > 0.8
