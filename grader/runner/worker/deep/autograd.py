"""Takes the gradients of a student's function with PyTorch's autograd, or with `jax.grad`.

A result that is not one number is first summed, with a fixed and different weight for each entry.
"""

import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from grader.values import tensors, tree
from grader.values.tensors import JAX, TORCH

Inputs = Mapping[str, int]  # the position of each argument to differentiate by, by its name


def gradients(
    function: Callable[..., Any], arguments: list[Any], inputs: Inputs, own: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the gradients by each array in these inputs, and by the parameters `own`.

    Each is a dict by name. The gradient by something that the result was cut off from is 0.
    """
    arrays = {}
    for name, position in inputs.items():
        for path, leaf in tree.leaves(arguments[position]):
            if floats_in(leaf):
                arrays[tree.path_name(name, path)] = (position, *path), leaf
    if any(tensors.framework_of(leaf) == JAX for _, leaf in arrays.values()):
        return _with_jax(function, arguments, arrays), {}

    by = {}
    for name, (path, leaf) in arrays.items():
        by[name] = leaf.detach().requires_grad_()
        # Inside a network an input is no leaf, and so may be changed in place.
        arguments = tree.replaced(arguments, path, by[name].clone())
    for name, position in inputs.items():
        if isinstance(arguments[position], sys.modules[TORCH].nn.Module):
            for inner, parameter in arguments[position].named_parameters():
                by[f"{name}.{inner}"] = parameter
    everything = {**by, **{f"self.{name}": parameter for name, parameter in own.items()}}
    found = or_zeros(by_tensors(floats_in(function(*arguments)), everything), everything)
    return {name: found[name] for name in by}, {name: found[f"self.{name}"] for name in own}


def floats_in(value: Any) -> list[Any]:
    """List the tensors of floats inside a value. The order of a dict's keys does not matter."""
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value, key=str)]
    if isinstance(value, list | tuple):
        return [tensor for item in value for tensor in floats_in(item)]
    return [value] if tensors.framework_of(value) and "float" in str(value.dtype) else []


def by_tensors(outputs: list[Any], by: Mapping[str, Any], start: int = 0) -> dict[str, Any]:
    """Return the gradient of PyTorch's outputs by each tensor, or None where none flows.

    Each `start` gives the outputs' entries other weights.
    """
    torch = sys.modules[TORCH]
    found: dict[str, Any] = dict.fromkeys(by)
    tracked = {name: tensor for name, tensor in by.items() if tensor.requires_grad}
    total = 0
    for output in outputs:
        weights = torch.from_numpy(_weights(start, output.numel()))
        total = total + (output.reshape(-1).nan_to_num(0, 0, 0) * weights).sum()
        start += output.numel()
    if tracked and getattr(total, "requires_grad", False):
        flowing = torch.autograd.grad(
            total, [*tracked.values()], retain_graph=True, allow_unused=True
        )
        found.update(zip(tracked, flowing, strict=True))
    return found


def or_zeros(found: Mapping[str, Any], by: Mapping[str, Any]) -> dict[str, Any]:
    """Return the gradients, with zeros in place of each None."""
    filled = {}
    for name, gradient in found.items():
        filled[name] = np.zeros(tuple(by[name].shape)) if gradient is None else gradient
    return filled


def _with_jax(
    function: Callable[..., Any], arguments: list[Any], arrays: dict[str, tuple[tree.Path, Any]]
) -> dict[str, Any]:
    jax = sys.modules[JAX]

    def total(moved: list[Any]) -> Any:
        given = arguments
        for (path, _), array in zip(arrays.values(), moved, strict=True):
            given = tree.replaced(given, path, array)
        result, start = 0.0, 0
        for output in floats_in(function(*given)):
            finite = jax.numpy.where(jax.numpy.isfinite(output), output, 0)
            result = result + jax.numpy.vdot(_weights(start, output.size), finite)
            start += output.size
        return result

    found = jax.grad(total)([array for _, array in arrays.values()])
    return dict(zip(arrays, found, strict=True))


def _weights(start: int, count: int) -> Any:
    """Return the weights of some entries of the result. That of the very first entry is 1."""
    return np.cos(1.7 * np.arange(start, start + count) ** 2).astype(np.float32)
