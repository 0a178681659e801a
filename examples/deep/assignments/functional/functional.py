"""The parts of one private step of gradient descent, as pure functions."""

import jax
import jax.numpy as jnp


def predict(params, x):
    """The network's output for one example `x`, which is a vector.

    `params` is a list of layers. Each is a dict: "w" has shape (inputs, outputs), "b" (outputs,).
    """
    # Your code here
    raise NotImplementedError


def loss(params, x, y):
    """The sum of the squared errors on one example."""
    # Your code here
    raise NotImplementedError


def example_gradients(params, xs, ys):
    """The gradient of `loss` by `params`, for each row of `xs` and `ys`.

    The result is a pytree like `params`, in which every leaf has one more axis at the front.
    """
    # Your code here
    raise NotImplementedError


def clip(tree, most):
    """Scale a pytree down, if need be, so that the norm of all its entries is at most `most`."""
    # Your code here
    raise NotImplementedError


def add_noise(key, tree, sigma):
    """Add independent normal noise, with standard deviation `sigma`, to each entry of a pytree."""
    # Your code here
    raise NotImplementedError
