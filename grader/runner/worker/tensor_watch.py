"""Looks at a student's tensors and layers for feedback, without changing what their code does.

Neither PyTorch nor JAX is imported here.
"""

import sys
import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from types import FrameType
from typing import Any

import numpy as np

from grader.values import show, tensors
from grader.values.tensors import JAX, TORCH
from grader.values.torch_objects import is_torch_object


def uncompiled() -> AbstractContextManager[Any]:
    """Return a context in which `jax.jit` does nothing.

    A compiled function runs its Python only once, and with no values. It would show nothing to a
    trace, and ignore every edit after the first.
    """
    jax = sys.modules.get(JAX)
    return jax.disable_jit() if jax else nullcontext()


def entries(tensor: Any) -> Any:
    """Return a copy of a tensor's entries as a NumPy array, or None if it holds none.

    Inside `jax.vmap` the copy has all the examples, along further axes at the front.
    """
    if tensors.has_entries(tensor):
        # PyTorch refuses to resize a tensor whose memory NumPy has seen.
        is_torch = tensors.framework_of(tensor) == TORCH
        return tensors.entries_of(tensor.detach().clone() if is_torch else tensor)
    if hasattr(tensor, "primal"):  # inside `jax.grad`
        return _entries_inside(tensor.primal)
    if hasattr(tensor, "batch_dim"):
        batch = _entries_inside(tensor.val)
        if batch is None or tensor.batch_dim is None:
            return batch
        outer = batch.ndim - np.ndim(tensor.val)
        return np.moveaxis(batch, outer + tensor.batch_dim, outer)
    return None


def _entries_inside(value: Any) -> Any:
    return entries(value) if tensors.framework_of(value) else np.asarray(value)


def at_a_glance(tensor: Any) -> str:
    """Write a tensor's shape and first entries. Inside `jax.vmap` they are the first example's."""
    shape, found = tuple(tensor.shape), entries(tensor)
    if str(tensor.dtype).startswith("key<"):
        return f"{shape} random keys" if shape else "a random key"
    if found is None:
        return f"{shape}, with no values yet"
    if found.ndim == len(shape):
        return show.at_a_glance(found)
    first = found[(0,) * (found.ndim - len(shape))]
    return f"{show.at_a_glance(first)}, for the first example"


def failing_layer(error: BaseException, owns: Callable[[FrameType], bool]) -> str:
    """Say which of PyTorch's own layers raised an error, and the shapes that it was given.

    Return "" if none did. `owns(frame)` says whether a stack frame is running the student's code.
    """
    calling = None
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if owns(frame):
            calling = None
        elif frame.f_code.co_name == "_call_impl":
            calling = frame
    if calling is None:
        return ""
    try:
        layer, given = calling.f_locals["self"], calling.f_locals["args"]
        shapes = [str(tuple(one.shape)) for one in given if tensors.framework_of(one)]
        name = layer_in_words(layer)
    except Exception:  # Another version of PyTorch may call its layers in another way.
        return ""
    return f"`{name}` is given {' and '.join(shapes[:3])}" if name and shapes else ""


def layer_in_words(value: Any) -> str:
    """Write one of PyTorch's own layers with its settings. Return "" for any other value."""
    if not type(value).__module__.startswith("torch.nn.modules."):
        return ""
    return f"{type(value).__name__}({'…' if value._modules else value.extra_repr()})"[:120]


def parts_of(value: Any) -> list[str]:
    """Name a module's layers, parameters and buffers, which are no ordinary attributes."""
    if not is_torch_object(value):
        return []
    names: list[str] = []
    for holder in ("_modules", "_parameters", "_buffers"):
        names += getattr(value, holder, ())
    return names
