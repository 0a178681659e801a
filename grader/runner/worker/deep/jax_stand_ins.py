"""Answers from the key in place of a faulty helper that takes JAX arrays.

Inside `jit`, `vmap` or `grad`, the arguments have no values when the helper is called. So the
student's own helper runs, and a callback swaps its result for the key's once the values are known.
The gradients on the way back are swapped likewise.
"""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from grader.runner.protocol import HelperCall, StandIn
from grader.runner.worker import helper_calls
from grader.runner.worker.deep.stand_ins import Records, Swap, described
from grader.values import codec, tensors, tree
from grader.values.tensors import JAX, is_a_random_key


class JaxCall:
    """One call of a helper. `own(swap)` runs the helper as it is written."""

    def __init__(
        self, records: Records, stand_in: StandIn, arguments: list[Any], own: Callable[[Swap], Any]
    ) -> None:
        self._records, self._task, self._own = records, stand_in.task, own
        self._is_recording = stand_in.source == "recording"
        # JAX sorts a dict's keys whenever it passes one on, so their order must not matter.
        self._leaves = dict(sorted((str(path), leaf) for path, leaf in tree.leaves(arguments)))
        self._paths = [path for path, leaf in self._leaves.items() if tensors.framework_of(leaf)]

    def answer(self) -> list[Any]:
        """Return a list that holds the result, or an empty list if the key has no answer."""
        arrays = [self._leaves[path] for path in self._paths]
        if not all(map(tensors.has_entries, arrays)):
            return [self._traced(arrays)]
        call = self._described(tensors.as_arrays(arrays))
        if call and self._is_recording:
            result = self._run_own(arrays)
            self._record(call, result)
            return [result]
        found = self._look_up(call)
        return [jax.tree.map(jax.device_put, one) for one in found]

    def _traced(self, arrays: list[Any]) -> Any:
        def forward(arrays: list[Any]) -> Any:
            return self._swapped(self._run_own(arrays), arrays, [])

        def backward(arrays: list[Any], upstream: Any) -> tuple[list[Any]]:
            gradients = jax.vjp(self._run_own, arrays)[1](upstream)[0]
            floats = [gradient if _is_floats(gradient) else None for gradient in gradients]
            return (self._swapped(floats, arrays, jax.tree.leaves(upstream)),)

        function = jax.custom_vjp(forward)
        function.defvjp(lambda arrays: (forward(arrays), arrays), backward)
        return function(arrays)

    def _swapped(self, own: Any, arrays: list[Any], upstream: list[Any]) -> Any:
        """Return what will be the key's answer if it has one of the right shape, and else `own`."""
        if not all(map(_is_floats, jax.tree.leaves([own, upstream]))):
            self._records.unanswered.add(self._task)
            return own

        def swap(own: Any, arrays: list[Any], upstream: list[Any]) -> Any:
            own, arrays, upstream = jax.tree.map(np.asarray, (own, arrays, upstream))
            call = self._described(arrays, *upstream)
            if call and self._is_recording:
                self._record(call, own)
                return own
            for found in self._look_up(call):
                if _shapes(found) == _shapes(own):
                    return found
            self._records.unanswered.add(self._task)
            return own

        numbers = [jax.random.key_data(one) if is_a_random_key(one) else one for one in arrays]
        return jax.pure_callback(
            swap, _shapes(own), own, numbers, upstream, vmap_method="sequential"
        )

    def _run_own(self, arrays: list[Any]) -> Any:
        pairs = zip(self._paths, arrays, strict=True)
        new = {id(self._leaves[path]): array for path, array in pairs}
        return self._own(lambda leaf: new.get(id(leaf), leaf))

    def _described(self, arrays: list[Any], *upstream: Any) -> HelperCall | None:
        leaves = self._leaves | dict(zip(self._paths, arrays, strict=True))
        return described(self._records, self._task, [leaves, *upstream])

    def _look_up(self, call: HelperCall | None) -> list[Any]:
        found = self._records.look_up(call) if call else None
        if found is None:
            return []
        self._records.answered.add(self._task)
        return list(codec.decode(found))

    def _record(self, call: HelperCall, result: Any) -> None:
        leaves = jax.tree.leaves(result)
        if all(
            isinstance(leaf, jax.Array | np.ndarray) and not is_a_random_key(leaf)
            for leaf in leaves
        ):
            plain = jax.tree.map(np.asarray, result)
            if helper_calls.is_data(plain):
                self._records.record(call, codec.encode([plain]))


def _is_floats(value: Any) -> bool:
    return tensors.framework_of(value) == JAX and value.dtype.kind == "f"


def _shapes(value: Any) -> Any:
    return jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype), value)
