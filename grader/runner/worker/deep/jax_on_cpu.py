"""Sets JAX up so that work gets the same mark on every machine, with or without a GPU.

Nothing here may compute. JAX would start its threads, which neither survive a fork nor enter the
sandbox with the thread that made them.
"""

import importlib
import os
import sys
import zlib

import jax

_MOST_CORES = 8


def prepare() -> None:
    """Import the parts of JAX that students use, and give the CPU to code that asks for a GPU."""
    for name in ("jax.numpy", "jax.nn", "jax.random", "jax.scipy.special"):
        importlib.import_module(name)
    devices = jax.devices
    jax.devices = jax.local_devices = lambda *_, **__: devices()


def keep_to_a_few_cores() -> None:
    """Let this worker run on only a few of the machine's cores.

    JAX's compiler starts a thread for each core that it may use, and no setting stops that. Their
    stacks would fill the worker's memory limit. Workers take different cores, by their process ids.
    """
    if sys.platform == "linux":
        cores = sorted(os.sched_getaffinity(0))
        if len(cores) > _MOST_CORES:
            start = zlib.crc32(b"%d" % os.getpid()) % len(cores)
            os.sched_setaffinity(0, (cores + cores)[start : start + _MOST_CORES])
