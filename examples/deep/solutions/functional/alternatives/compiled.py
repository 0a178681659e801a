"""Everything under `jit`, with a pytree handled as one long vector."""

import jax
import jax.numpy as jnp
from jax import jit, random
from jax.flatten_util import ravel_pytree


@jit
def predict(params, x):
    first, *rest = params
    z = jnp.einsum("i,io->o", x, first["w"]) + first["b"]
    for layer in rest:
        z = jnp.einsum("i,io->o", jnp.tanh(z), layer["w"]) + layer["b"]
    return z


@jit
def loss(params, x, y):
    error = y - predict(params, x)
    return jnp.vdot(error, error)


@jit
def example_gradients(params, xs, ys):
    return jax.lax.map(lambda pair: jax.grad(loss)(params, *pair), (xs, ys))


@jax.jit
def clip(tree, most):
    flat, unravel = ravel_pytree(tree)
    return unravel(flat * most / jnp.maximum(jnp.linalg.norm(flat), most))


@jax.jit
def add_noise(key, tree, sigma):
    flat, unravel = ravel_pytree(tree)
    return unravel(flat + sigma * random.normal(key, flat.shape))
