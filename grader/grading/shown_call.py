"""Works out which call a failure is about, and how its inputs are shown to a student."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from grader.checks.case import WEIGHTS, Case, roles_name
from grader.checks.check import Property, Value
from grader.checks.failure import CallFault
from grader.checks.function import apply
from grader.checks.proxy import FunctionProxy
from grader.checks.signature import Signature
from grader.grading.marking.verdict import Attempt
from grader.reason import because
from grader.runner import protocol
from grader.runner.protocol import Outcome, Plan
from grader.runner.remote import Budget, Outcomes, Request
from grader.values import codec
from grader.values.show import show

_MOST_WEIGHTS = 3


@dataclass(frozen=True)
class IndirectCall:
    """A call that a rule made with `f.run` or `f.gradients`. A plain call would not show it."""

    encoded: bytes
    script: Any = None  # the author's function, for `f.run`
    inputs: dict[str, Any] = field(default_factory=dict)  # the script's
    by: tuple[str, ...] = ()  # the inputs to differentiate by, for `f.gradients`


def indirect_call(signature: Signature, attempt: Attempt, case: Case) -> IndirectCall | None:
    """Return the last call of the check that failed on `case`, unless that was a plain call.

    The check's rule is run again on the answers that marking got, so no student code runs.
    """
    for checked in attempt.checks:
        if not (checked.failure and checked.failure.case is case):
            continue
        check, remote = checked.check, _Remembered(attempt.outcomes)
        rule = check.rule if isinstance(check, Property) else None
        rule = check.measure if isinstance(check, Value) else rule
        if rule is None or not any(_may_be_indirect(call) for _, call in attempt.outcomes):
            return None
        proxy = FunctionProxy(signature, remote, Budget(0), _no_other_task)
        with suppress(Exception):  # It failed before, and fails again.
            apply(rule, replace(proxy, from_reference=attempt.program.from_reference), case)
        return _if_indirect(remote.latest) if remote.latest else None
    return None


def _may_be_indirect(call: bytes) -> bool:
    """Say, without the cost of decoding a call, whether it names one of the two operations."""
    return b"run" in call or b"differentiate" in call


def _if_indirect(call: bytes) -> IndirectCall | None:
    plan = protocol.decode(call)
    if not isinstance(plan, Plan):
        return None
    last = plan.steps[-1]
    if last.operation == "run":
        return IndirectCall(call, *codec.decode(last.arguments))
    if last.operation == "differentiate":
        return IndirectCall(call, by=tuple(codec.decode(last.arguments)[0]))
    return None


@dataclass
class _Remembered:
    """Answers calls from the outcomes of an attempt, and notes the latest call."""

    outcomes: Outcomes
    latest: bytes = b""

    def send(self, request: Request) -> list[Outcome]:
        self.latest = request.arguments[-1]
        return [self.outcomes[request.action, call] for call in request.arguments]


def _no_other_task(task: str, *_: Any) -> FunctionProxy:
    raise CallFault(because("blocked", task=task))


def shown_inputs(inputs: Mapping[str, Any]) -> dict[str, str]:
    """Write each input for a report. Of a module's weights, only a few shapes are given."""
    shown = {}
    for name, value in inputs.items():
        if name == WEIGHTS and isinstance(value, dict):
            shapes = [f"{key} {np.shape(weights)}" for key, weights in value.items()]
            if len(shapes) > _MOST_WEIGHTS:
                shapes[_MOST_WEIGHTS:] = [f"and {len(shapes) - _MOST_WEIGHTS} more"]
            shown["weights"] = f"chosen by the check: {', '.join(shapes)}"
        elif name != WEIGHTS and not name.startswith(roles_name("")):
            shown[name] = show(value)
    return shown
