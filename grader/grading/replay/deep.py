"""Does for a replayed call what a worker does for PyTorch and JAX."""

import importlib
import io
import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any

import msgspec

from grader.errors import GradeError
from grader.grading.replay.inputs import unpacked
from grader.runner.launcher import FOR_FRAMEWORKS
from grader.runner.protocol import PlanStep
from grader.runner.worker import frameworks
from grader.runner.worker.caller import call_method
from grader.runner.worker.exceptions import NoWeightsFit
from grader.values import codec, tree
from grader.values.code import built
from grader.values.tensors import FRAMEWORKS


def use_the_cpu(framework: str) -> None:
    """Make "torch" or "jax" work as it does in grading, so that `.cuda()` needs no GPU.

    This lasts as long as the process does, so it is for a script, and not for a notebook.
    """
    if framework not in FRAMEWORKS:
        raise GradeError(f'use_the_cpu takes "torch" or "jax", and not {framework!r}.')
    os.environ.update(FOR_FRAMEWORKS)
    importlib.import_module(framework)
    frameworks.prepare()


def give_weights(module: Any, make: Callable[[], Any], text: str) -> None:
    """Give an `nn.Module` the weights that a check gave it, which a script has packed in `text`.

    `make` builds another like it. A few of those are called, to find where each weight goes.
    """
    from grader.runner.worker.deep import weights

    hook, sys.breakpointhook = sys.breakpointhook, lambda *_, **__: None
    try:
        with redirect_stdout(io.StringIO()):
            weights.give(module, make, _probe, *unpacked(text))
    except NoWeightsFit:
        print("The check's weights do not fit this module, so it keeps its own.")
    finally:
        sys.breakpointhook = hook


def _probe(module: Any, encoded: bytes, change: Callable[[Any], Any]) -> list[Any]:
    """Make an encoded call of a module's method, with `change` applied to each input."""
    step = msgspec.msgpack.decode(encoded, type=PlanStep)
    return call_method(module, step, tree.mapped(built(codec.decode(step.arguments), {}), change))


def gradients(function: Callable[..., Any], /, **by: Any) -> dict[str, Any]:
    """Return the gradients of `function(*by.values())` by each of those, as a check takes them.

    `self=` is no argument: it names a module, to differentiate by its parameters too.
    """
    module = by.pop("self", None)
    positions = {name: position for position, name in enumerate(by)}
    if module is not None:
        positions["self"] = -1
    return frameworks.differentiate(function, module, 1, positions, *by.values())
