"""Answers from the key in place of a faulty helper that takes tensors, or is a module's method.

With PyTorch the caller may go on to differentiate through the answer. So the way back is recorded
and looked up too: from the gradients by the helper's results to those by its arguments.

A module's parameters count as one more argument, with their entries sorted by value. That is the
same for every right layout of the same weights.
"""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any, Protocol

import msgspec
import numpy as np

from grader.runner.protocol import SINGLE_PRECISION, HelperCall, StandIn
from grader.runner.worker import helper_calls
from grader.runner.worker.deep.autograd import floats_in
from grader.values import codec, tensors, tree
from grader.values.code import built
from grader.values.tensors import TORCH

Swap = Callable[[Any], Any]  # gives what to pass in place of each leaf of the arguments

_SETTINGS = "_made_with"  # an attribute, so that a deep copy of a layer has it too


class Records(Protocol):
    """Where the answers to helpers' calls are looked up, or are kept for a new key."""

    answered: set[str]
    unanswered: set[str]

    @property
    def is_exhausted(self) -> bool: ...

    def look_up(self, call: HelperCall) -> bytes | None: ...

    def record(self, call: HelperCall, answer: bytes) -> None: ...


def described(records: Records, task: str, inputs: list[Any]) -> HelperCall | None:
    """Summarise a call with tensors for the key. Return None if it is not to be looked up."""
    call = None if records.is_exhausted else helper_calls.describe(task, inputs)
    return call and msgspec.structs.replace(call, outline=SINGLE_PRECISION + call.outline)


def remember_settings(module_class: Any, count: int) -> None:
    """Have a class note the first `count` arguments of `__init__`, on which its answers depend."""
    set_up = module_class.__init__

    @functools.wraps(set_up)
    def noting(self: Any, *given: Any, **named: Any) -> None:
        set_up(self, *given, **named)
        bound = inspect.signature(set_up).bind(self, *given, **named)
        bound.apply_defaults()
        values = list(bound.arguments.values())[1 : count + 1]
        vars(self)[_SETTINGS] = [one if helper_calls.is_data(one) else None for one in values]

    module_class.__init__ = noting


class TensorCall:
    """One call of a helper. `own(swap)` runs the helper as it is written."""

    def __init__(
        self,
        records: Records,
        stand_in: StandIn,
        arguments: list[Any],
        module: Any,
        own: Callable[[Swap], Any],
    ) -> None:
        self._records, self._task, self._own = records, stand_in.task, own
        self._is_recording = stand_in.source == "recording"
        self._module = module
        every = module.parameters() if module is not None else []
        self._parameters = [parameter for parameter in every if parameter.requires_grad]
        entries = np.concatenate([np.zeros(0), *map(np.ravel, tensors.as_arrays(self._parameters))])
        self._ranks = np.argsort(entries, kind="stable")
        self._inputs = [entries_in(arguments)]
        if module is not None:
            self._inputs += [
                entries[self._ranks],
                str(module.training),
                vars(module).get(_SETTINGS),
            ]
        floats = [leaf for leaf in floats_in(arguments) if tensors.framework_of(leaf) == TORCH]
        self._tracked = list({id(leaf): leaf for leaf in floats if leaf.requires_grad}.values())
        places = {id(leaf): place for place, leaf in enumerate(self._tracked)}
        self._which_are_tracked = str([places.get(id(leaf)) for _, leaf in tree.leaves(arguments)])
        self._graph: tuple[list[Any], list[Any]] | None = None  # of `own`: its inputs and outputs

    def answer(self) -> list[Any]:
        """Return a list that holds the result, or an empty list if the key has no answer."""
        call = described(self._records, self._task, self._inputs)
        if call is None:
            return []
        if self._is_recording:
            return self._recorded(call)
        found = self._records.look_up(call)
        if found is None:
            return []
        self._records.answered.add(self._task)
        return [self._differentiable(built(codec.decode(found)[0], {}))]

    def _recorded(self, call: HelperCall) -> list[Any]:
        buffers = list(self._module.buffers()) if self._module is not None else []
        before, watched = codec.encode(entries_in(buffers)), list(buffers)
        result = self._run_own(watched)
        if any(getattr(tensor, "_version", 0) for tensor in watched[len(buffers) :]):
            return []  # It changes an argument in place, which no answer can do.
        if codec.encode(entries_in(buffers)) == before and helper_calls.is_data(entries_in(result)):
            self._records.record(call, codec.encode([tree.mapped(result, _detached)]))
        return [self._differentiable(tree.mapped(result, _detached))]

    def _run_own(self, copies: list[Any]) -> Any:
        """Run the helper on copies of its tensors, which are added to `copies`. Keep its graph."""
        leaves = {id(tensor): tensor.detach().requires_grad_() for tensor in self._tracked}

        def swap(leaf: Any) -> Any:
            if tensors.framework_of(leaf) != TORCH:
                return leaf
            copies.append(leaves.get(id(leaf), leaf).clone())
            return copies[-1]

        if TORCH not in sys.modules:
            return self._own(swap)
        with sys.modules[TORCH].enable_grad():
            result = self._own(swap)
        self._graph = list(leaves.values()), floats_in(result)
        return result

    def _differentiable(self, result: Any) -> Any:
        """Return a result whose tensors send their gradients back through `backward`."""
        outputs = [leaf for leaf in floats_in(result) if tensors.framework_of(leaf) == TORCH]
        if not (outputs and (self._tracked or self._parameters)):
            return result
        joined = _joining().apply(self, outputs, *self._tracked, *self._parameters)
        by_id = dict(zip(map(id, outputs), joined, strict=True))
        return tree.mapped(result, lambda leaf: by_id.get(id(leaf), leaf))

    def backward(self, upstream: list[Any]) -> list[Any]:
        """Return the gradients by the tracked arguments and then by the parameters."""
        call = described(
            self._records,
            self._task,
            [*self._inputs, self._which_are_tracked, entries_in(upstream)],
        )
        found = self._records.look_up(call) if call and not self._is_recording else None
        if found is not None:
            *by_arguments, by_rank = built(codec.decode(found), {})
            return [*by_arguments, *self._by_parameter(by_rank)]
        gradients = self._own_gradients(upstream)
        if not self._is_recording:
            self._records.unanswered.add(self._task)
        elif call:
            count, entries = len(self._tracked), [np.zeros(0, np.float32)]
            for parameter, gradient in zip(self._parameters, gradients[count:], strict=True):
                entries.append(
                    np.ravel(entries_in(0 * parameter if gradient is None else gradient))
                )
            by_rank = np.concatenate(entries)[self._ranks]
            self._records.record(call, codec.encode([*gradients[:count], by_rank]))
        return gradients

    def _by_parameter(self, by_rank: Any) -> list[Any]:
        entries, start, gradients = np.empty_like(by_rank), 0, []
        entries[self._ranks] = by_rank
        for parameter in self._parameters:
            part = entries[start : start + parameter.numel()].reshape(parameter.shape)
            gradients.append(sys.modules[TORCH].from_numpy(part).to(parameter.dtype))
            start += parameter.numel()
        return gradients

    def _own_gradients(self, upstream: list[Any]) -> list[Any]:
        if self._graph is None:
            self._run_own([])
        assert self._graph
        leaves, outputs = self._graph
        inputs = [*leaves, *self._parameters]
        wanted = [tensor for tensor in inputs if tensor.requires_grad]
        pairs = [pair for pair in zip(outputs, upstream, strict=False) if pair[0].requires_grad]
        if not (wanted and pairs):
            return [None] * len(inputs)
        outputs, upstream = map(list, zip(*pairs, strict=True))
        grad = sys.modules[TORCH].autograd.grad
        found = grad(outputs, wanted, upstream, retain_graph=True, allow_unused=True)
        by_id = dict(zip(map(id, wanted), found, strict=True))
        return [by_id.get(id(tensor)) for tensor in inputs]


@functools.cache
def _joining() -> Any:
    """Make the autograd function that joins an answer to the graph. JAX alone has no need of it."""

    def forward(context: Any, call: TensorCall, outputs: list[Any], *_: Any) -> tuple[Any, ...]:
        context.call = call
        return tuple(output.clone() for output in outputs)

    def backward(context: Any, *upstream: Any) -> tuple[Any, ...]:
        return None, None, *context.call.backward(list(upstream))

    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    base = sys.modules[TORCH].autograd.Function
    return type(base)("StandIn", (base,), methods)


def entries_in(value: Any) -> Any:
    """Return a value with a copy of each tensor's entries in place of the tensor."""

    def copy(leaf: Any) -> Any:
        is_readable = tensors.framework_of(leaf) and tensors.has_entries(leaf)
        return np.array(tensors.entries_of(leaf)) if is_readable else leaf

    return tree.mapped(value, copy)


def _detached(leaf: Any) -> Any:
    return leaf.detach() if tensors.framework_of(leaf) == TORCH else leaf
