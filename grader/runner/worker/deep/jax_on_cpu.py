"""Sets JAX up so that work gets the same mark on every machine, with or without a GPU.

Nothing here may compute. JAX would start its threads, which neither survive a fork nor enter the
sandbox with the thread that made them.
"""

import importlib

import jax


def prepare() -> None:
    """Import the parts of JAX that students use, and give the CPU to code that asks for a GPU."""
    for name in ("jax.numpy", "jax.nn", "jax.random", "jax.scipy.special"):
        importlib.import_module(name)
    devices = jax.devices
    jax.devices = jax.local_devices = lambda *_, **__: devices()
