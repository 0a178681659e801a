"""The parts of one private step of gradient descent, as pure functions."""

import jax
import jax.numpy as jnp


def predict(params, x):
    """The network's output for one example `x`, which is a vector.

    `params` is a list of layers. Each is a dict: "w" has shape (inputs, outputs), "b" (outputs,).
    """
    ### BEGIN SOLUTION
    for layer in params[:-1]:
        x = jnp.tanh(x @ layer["w"] + layer["b"])
    return x @ params[-1]["w"] + params[-1]["b"]
    ### END SOLUTION


def loss(params, x, y):
    """The sum of the squared errors on one example."""
    ### BEGIN SOLUTION
    return jnp.sum((predict(params, x) - y) ** 2)
    ### END SOLUTION


def example_gradients(params, xs, ys):
    """The gradient of `loss` by `params`, for each row of `xs` and `ys`.

    The result is a pytree like `params`, in which every leaf has one more axis at the front.
    """
    ### BEGIN SOLUTION
    return jax.vmap(jax.grad(loss), in_axes=(None, 0, 0))(params, xs, ys)
    ### END SOLUTION


def clip(tree, most):
    """Scale a pytree down, if need be, so that the norm of all its entries is at most `most`."""
    ### BEGIN SOLUTION
    norm = jnp.sqrt(sum(jnp.sum(leaf**2) for leaf in jax.tree.leaves(tree)))
    scale = jnp.minimum(1, most / norm)
    return jax.tree.map(lambda leaf: leaf * scale, tree)
    ### END SOLUTION


def add_noise(key, tree, sigma):
    """Add independent normal noise, with standard deviation `sigma`, to each entry of a pytree."""
    ### BEGIN SOLUTION
    leaves, structure = jax.tree.flatten(tree)
    noisy = []
    for leaf in leaves:
        key, subkey = jax.random.split(key)
        noisy.append(leaf + sigma * jax.random.normal(subkey, leaf.shape))
    return jax.tree.unflatten(structure, noisy)
    ### END SOLUTION
