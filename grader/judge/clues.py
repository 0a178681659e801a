"""What can be seen of a wrong answer, when no known mistake explains it."""

import ast
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from grader.authoring.expect import close
from grader.authoring.function import Fault, Function
from grader.authoring.show import number
from grader.authoring.task import Task
from grader.judge.behaviour import Probe, observe
from grader.key import Seen
from grader.submission import names
from grader.submission.locate import Found
from grader.worker.wire import Outcome

_MOST_ARGUMENTS_TO_SHUFFLE = 4


def in_the_numbers(task: Task, probes: Sequence[Probe], seen: Sequence[Seen]) -> str:
    pairs = list(zip(probes, seen, strict=True))
    if all(probe.passes(one) or _is_transposed(probe, one) for probe, one in pairs):
        return "Yours is the right answer transposed: its rows should be its columns."
    comparable = all(one.well_shaped for one in seen) and not probes[0].check.measure
    if comparable and (pattern := _pattern(probes, seen)):
        return pattern
    for words, applies in task.situations.items():
        inside = [probe.passes(one) for probe, one in pairs if applies(probe.case)]
        outside = [probe.passes(one) for probe, one in pairs if not applies(probe.case)]
        if inside and all(inside) and sum(outside) <= len(outside) / 5:  # A few may be lucky.
            return f"It is right when {words}, but not in general."
    return ""


def _is_transposed(probe: Probe, seen: Seen) -> bool:
    if seen.value is None or seen.value.T.shape != probe.expected[0].shape:
        return False
    return probe.check.accepts(seen.value.T, probe.expected)


def _pattern(probes: Sequence[Probe], seen: Sequence[Seen]) -> str:
    check = probes[0].check
    agree = partial(close, rtol=check.rtol, atol=check.atol)
    for convention in range(len(probes[0].expected)):
        answers = [probe.expected[min(convention, len(probe.expected) - 1)] for probe in probes]
        theirs = np.concatenate([one.value.ravel() for one in seen])
        ours = np.concatenate([answer.ravel() for answer in answers])
        factor, offset = theirs @ ours / (ours @ ours), np.mean(theirs - ours)
        if agree(-theirs, ours):
            return "On every input yours has the right size and the opposite sign."
        if agree(theirs / factor, ours):
            return f"On every input yours is {factor:.4g} times the right answer."
        if agree(theirs - offset, ours):
            way = "large" if offset > 0 else "small"
            return f"On every input yours is too {way} by {number(round(abs(offset), 4))}."
        if all(answer.ndim == 1 for answer in answers) and ours.size > 2 * len(answers):
            first = np.concatenate([np.arange(answer.size) == 0 for answer in answers])
            if agree(theirs[~first], ours[~first]):
                return "On every input only entry 0 differs; all the others are right."
            last = np.roll(first, -1)
            if agree(theirs[~last], ours[~last]):
                return "On every input only the last entry differs; all the others are right."
            if agree(theirs[first], ours[first]):
                return "On every input entry 0 is right; the fault is in the others."
    return ""


def in_the_calling(task: Task, found: Found, f: Function, probes: Sequence[Probe]) -> str:
    """Whether the function is right when it is called some other way."""
    takes = list(task.signature.takes)

    def right_with(adapt: Callable[[list[Any]], list[Any]], **extra: Any) -> bool:
        def transport(calls: list[list[Any]], **how: Any) -> list[Outcome]:
            return f._transport([adapt(call) for call in calls], **how, **extra)

        adapted = replace(f, _transport=transport, _inert=frozenset())
        return all(probe.passes(observe(adapted, [probe])[0]) for probe in probes)

    vectors = [i for i, name in enumerate(takes) if np.ndim(getattr(probes[0].case, name)) == 1]
    for chosen in dict.fromkeys([*((i,) for i in vectors), tuple(vectors)]):
        if chosen and right_with(partial(_as_columns, chosen)):
            return (
                f"Your function works with {' and '.join(f'`{takes[i]}`' for i in chosen)} as "
                "columns, of shape (n, 1), but the stub passes 1-D arrays, of shape (n,). The "
                "mathematics looks right."
            )
    if right_with(partial(_as_columns, vectors), matrices=True):
        return (
            "Your function works with np.matrix columns, for which `*` and `**` are matrix "
            "operations. The stub passes 1-D and 2-D arrays, for which they go entry by entry."
        )
    for order in _other_orders(takes, found.parameters):
        if right_with(partial(_reordered, order)):
            return (
                f"Your function works with its arguments in the order "
                f"({', '.join(takes[i] for i in order)}), but it is called as "
                f"`{task.name}({', '.join(takes)})`."
            )
    return ""


def _as_columns(positions: Sequence[int], call: list[Any]) -> list[Any]:
    return [np.reshape(a, (-1, 1)) if i in positions else a for i, a in enumerate(call)]


def _reordered(order: Sequence[int], call: list[Any]) -> list[Any]:
    return [call[i] for i in order]


def _other_orders(takes: list[str], parameters: list[str]) -> Iterator[Sequence[int]]:
    ours, theirs = ([n.lower().strip("_") for n in side] for side in (takes, parameters))
    if ours == theirs[: len(ours)] or len(theirs) < len(ours):
        return
    if sorted(ours) == sorted(theirs):
        yield [ours.index(name) for name in theirs]
    elif len(ours) <= _MOST_ARGUMENTS_TO_SHUFFLE:
        yield from itertools.islice(itertools.permutations(range(len(ours))), 1, None)


def in_the_order_returned(task: Task, f: Function, probes: Sequence[Probe]) -> str:
    def transport(calls: list[list[Any]], **how: Any) -> list[Outcome]:
        outcomes = f._transport(calls, **how)
        if not all(isinstance(outcome.value, list) for outcome in outcomes):
            raise Fault("")
        return [Outcome(outcome.value[::-1]) for outcome in outcomes]

    parts = task.signature.returns
    seen = observe(replace(f, _transport=transport), probes) if len(parts) > 1 else []
    if seen and all(probe.passes(one) for probe, one in zip(probes, seen, strict=True)):
        return (
            f"It returns its results in the opposite order; it should `return {', '.join(parts)}`."
        )
    return ""


def in_the_globals(found: Found) -> str:
    """A script's variable that the function reads. Constants such as EPSILON are innocent."""
    if not found.function:
        return ""
    module = found.module
    read = module.compile(found.function).uses.names
    for node in ast.walk(found.function):
        if not (isinstance(node, ast.Name) and node.id in read and node.id in module.bindings):
            continue
        setter = module.bindings[node.id]
        is_code = isinstance(setter, names.Definition | names.Import) or isinstance(
            getattr(setter, "value", None), ast.Lambda | ast.Attribute | ast.Name
        )
        tiny = any(
            hint in module.source.place(setter.lineno).code.lower() for hint in ("eps", "e-")
        )
        if not (is_code or tiny or (node.id.isupper() and len(node.id) > 1)):
            return (
                f"It reads the global `{node.id}` ({module.source.place(node.lineno)}), which does "
                "not follow the arguments that it is given."
            )
    return ""
