"""Imports PyTorch or JAX for an assignment that uses it, with what its workers need besides."""

import importlib
import sys
from collections.abc import Callable
from typing import Any

from grader.values import tree
from grader.values.tensors import JAX, TORCH, framework_of
from grader.values.torch_objects import is_torch_object

# A confined worker cannot read the grader's files, so each of these is imported beforehand.
_NEEDED = {
    TORCH: ("pytorch", "training_stand_ins", "weights"),
    JAX: ("jax_on_cpu", "jax_stand_ins"),
}

memory_held = 0  # bytes, which a worker has before any student code runs
_prepared: set[str] = set()


def prepare() -> None:
    """Set up each framework that has been imported, unless that has been done already."""
    global memory_held
    for framework, names in _NEEDED.items():
        if framework in sys.modules and framework not in _prepared:
            import psutil

            _prepared.add(framework)
            modules = [importlib.import_module(f"grader.runner.worker.deep.{n}") for n in names]
            modules[0].prepare()
            memory_held = psutil.Process().memory_info().rss


def begin_worker() -> None:
    """Do for a framework what only the worker itself can do, before it is confined."""
    if JAX in _prepared:
        from grader.runner.worker.deep import jax_on_cpu

        jax_on_cpu.keep_to_a_few_cores()


def differentiate(
    function: Callable[..., Any], instance: Any, results: int, by: dict[str, int], *arguments: Any
) -> dict[str, Any]:
    """Return the gradients of a function's first `results`, by the name of each array.

    `by` has the position of each argument to differentiate by. If it has "self", the gradients by
    the parameters of `instance` are included, under the reference's names.
    """
    from grader.runner.worker.deep import autograd

    def declared(*given: Any) -> Any:
        result = function(*given)
        return result[:results] if isinstance(result, tuple) and results > 1 else result

    inputs = {name: position for name, position in by.items() if name != "self"}
    if "self" not in by or not is_torch_object(instance):
        return autograd.gradients(declared, list(arguments), inputs, {})[0]
    from grader.runner.worker.deep import weights

    own = weights.parameters_of(instance)
    found, by_own = autograd.gradients(declared, list(arguments), inputs, own)
    for name, gradient in weights.as_in_the_reference(instance, by_own).items():
        found[f"self.{name}"] = gradient
    return found


def remember_settings(helper_class: type, count: int) -> None:
    """If a helper's class is an `nn.Module`, have its instances note how they were made."""
    if TORCH in _prepared and issubclass(helper_class, sys.modules[TORCH].nn.Module):
        from grader.runner.worker.deep import stand_ins

        stand_ins.remember_settings(helper_class, count)


def is_a_tensor_call(arguments: list[Any], instance: Any) -> bool:
    """Say whether a helper is called on an `nn.Module`, or is given tensors or a model."""
    if not _prepared:
        return False
    if instance is not None:
        return TORCH in _prepared and isinstance(instance, sys.modules[TORCH].nn.Module)
    return any(framework_of(leaf) or is_torch_object(leaf) for _, leaf in tree.leaves(arguments))


def answer(records: Any, stand_in: Any, arguments: list[Any], module: Any, own: Any) -> list[Any]:
    """Answer such a call from the key. The arguments are those of `TensorCall`."""
    from grader.runner.worker.deep import stand_ins

    if module is None and any(framework_of(leaf) == JAX for _, leaf in tree.leaves(arguments)):
        from grader.runner.worker.deep.jax_stand_ins import JaxCall

        return JaxCall(records, stand_in, arguments, own).answer()
    if module is None and any(is_torch_object(leaf) for _, leaf in tree.leaves(arguments)):
        from grader.runner.worker.deep import training_stand_ins

        return training_stand_ins.answer(records, stand_in, arguments, own)
    return stand_ins.TensorCall(records, stand_in, arguments, module, own).answer()
