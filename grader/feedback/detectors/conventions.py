"""Whether the function is right when it is called, or read, some other way."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from grader.authoring.callee import Callee
from grader.feedback.behaviour import Probe, observe
from grader.feedback.experiments import Experiments
from grader.feedback.findings import Finding, Rank
from grader.runner.request import Remote
from grader.runner.wrappers import OtherArguments, OtherResults

_MOST_ARGUMENTS_TO_SHUFFLE = 4


def wants_columns(experiments: Experiments, part: str) -> Finding | None:
    callee, probes = experiments.callee(), experiments.probes[part]
    takes, case = callee.signature.takes, probes[0].case
    vectors = [i for i, name in enumerate(takes) if _is_vector(getattr(case, name, 0))]
    for chosen in dict.fromkeys([*((i,) for i in vectors), tuple(vectors)]):
        remote = OtherArguments(callee.remote, partial(_as_columns, chosen))
        if chosen and _is_right(callee, remote, probes):
            return Finding(
                Rank.CONVENTION,
                f"Your function works with {' and '.join(f'`{takes[i]}`' for i in chosen)} as "
                "columns, of shape (n, 1), but the stub passes 1-D arrays, of shape (n,). The "
                "mathematics looks right.",
            )
    remote = OtherArguments(callee.remote, partial(_as_columns, vectors), matrices=True)
    if _is_right(callee, remote, probes):
        return Finding(
            Rank.CONVENTION,
            "Your function works with np.matrix columns, for which `*` and `**` are matrix "
            "operations. The stub passes 1-D and 2-D arrays, for which they go entry by entry.",
        )
    return None


def arguments_in_another_order(experiments: Experiments, part: str) -> Finding | None:
    callee, probes = experiments.callee(), experiments.probes[part]
    takes = callee.signature.parameters
    for order in _other_orders(takes, experiments.definition.parameters):
        if _is_right(callee, OtherArguments(callee.remote, partial(_reordered, order)), probes):
            return Finding(
                Rank.CONVENTION,
                f"Your function works with its arguments in the order "
                f"({', '.join(takes[i] for i in order)}), but it is called as "
                f"`{callee.signature.name}({', '.join(takes)})`.",
            )
    return None


def results_in_another_order(experiments: Experiments, part: str) -> Finding | None:
    callee, probes = experiments.callee(), experiments.probes[part]
    parts = callee.signature.returns
    if len(parts) > 1 and _is_right(callee, OtherResults(callee.remote, _reversed), probes):
        return Finding(
            Rank.RESULTS_SWAPPED,
            f"It returns its results in the opposite order; it should `return {', '.join(parts)}`.",
        )
    return None


def _is_right(callee: Callee, remote: Remote, probes: Sequence[Probe]) -> bool:
    adapted = replace(callee, remote=remote, constant=frozenset())
    return all(probe.passes(observe(adapted, [probe])[0]) for probe in probes)


def _is_vector(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == 1


def _as_columns(positions: Sequence[int], call: list[Any]) -> list[Any]:
    return [a[:, None] if i in positions and _is_vector(a) else a for i, a in enumerate(call)]


def _reordered(order: Sequence[int], call: list[Any]) -> list[Any]:
    return [call[i] for i in order] if len(call) == len(order) else call


def _reversed(value: Any) -> Any:
    return value[::-1] if isinstance(value, list | tuple) else None


def _other_orders(takes: Sequence[str], parameters: list[str]) -> Iterator[Sequence[int]]:
    ours, theirs = ([n.lower().strip("_") for n in side] for side in (takes, parameters))
    if ours == theirs[: len(ours)] or len(theirs) < len(ours):
        return
    if sorted(ours) == sorted(theirs):
        yield [ours.index(name) for name in theirs]
    elif len(ours) <= _MOST_ARGUMENTS_TO_SHUFFLE:
        yield from itertools.islice(itertools.permutations(range(len(ours))), 1, None)
