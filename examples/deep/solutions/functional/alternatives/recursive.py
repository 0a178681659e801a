"""Recursion and Python's own control flow, with a key folded in for each leaf."""

import itertools
import math

import jax
import jax.numpy as jnp
from jax.tree_util import tree_map, tree_reduce


def predict(params, x):
    z = jnp.dot(x, params[0]["w"]) + params[0]["b"]
    return z if len(params) == 1 else predict(params[1:], jnp.tanh(z))


def loss(params, x, y):
    return jnp.square(y - predict(params, x)).sum()


def example_gradients(params, xs, ys):
    each = [jax.grad(loss)(params, x, y) for x, y in zip(xs, ys, strict=True)]
    return tree_map(lambda *leaves: jnp.stack(leaves), *each)


def clip(tree, most):
    norm = math.sqrt(tree_reduce(lambda total, leaf: total + float((leaf * leaf).sum()), tree, 0))
    if norm <= most:
        return tree
    return tree_map(lambda leaf: leaf * (most / norm), tree)


def add_noise(key, tree, sigma):
    numbers = itertools.count()

    def noisy(leaf):
        return leaf - sigma * jax.random.normal(jax.random.fold_in(key, next(numbers)), leaf.shape)

    return tree_map(noisy, tree)
