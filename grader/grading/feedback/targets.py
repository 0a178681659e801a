"""The public cases by which another version of a function, or way of calling it, is judged."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from grader.checks.case import Case
from grader.checks.check import Check, Unchanged, Value
from grader.checks.failure import CallFault
from grader.checks.key import Suite
from grader.checks.proxy import FunctionProxy
from grader.checks.task import Task
from grader.runner.protocol import Outcome
from grader.values import codec
from grader.values.special import NotPlain

Judgement = Literal["right", "wrong", "unfit"]  # What is unfit is not even of the right shape.


@dataclass(frozen=True)
class Target:
    """One case of one check."""

    check: Check
    case: Case
    expected: list[Any]

    @property
    def part(self) -> str | None:
        return part_of(self.check)

    def judge(self, proxy: FunctionProxy) -> Judgement:
        try:
            if isinstance(self.check, Value):  # No words are needed, and they take time.
                actual = self.check.observe(proxy, self.case)
                return "right" if self.check.accepts(actual, self.expected) else "wrong"
            failure = self.check.judge(proxy, self.case, self.expected)
        except CallFault as fault:
            return "wrong" if fault.well_shaped else "unfit"
        except Exception:  # An author's rule need not cope with whatever comes of a guess.
            return "unfit"
        return "right" if failure is None else "unfit" if failure.fault else "wrong"


def part_of(check: Check) -> str | None:
    """The one result that it looks at, if it looks at nothing else."""
    return check.part if isinstance(check, Value) and not check.measure else None


def targets_of(check: Check, suite: Suite) -> list[Target]:
    frozen = suite[check.id]
    return [Target(check, *pair) for pair in zip(frozen.cases, frozen.answers, strict=True)]


def deciding_checks(task: Task) -> list[Check]:
    """Values are enough to tell right from wrong, where a task has them."""
    if any(map(part_of, task.checks)):
        return [check for check in task.checks if isinstance(check, Value | Unchanged)]
    return [check for check in task.checks if check.kind != "accuracy"]


def ask_ahead(proxy: FunctionProxy, targets: Sequence[Target]) -> None:
    """In one message. A remote that remembers then has the answers ready."""
    with suppress(CallFault):
        proxy.outcomes([target.case for target in targets if target.part])


def digest(outcome: Outcome) -> bytes:
    """Equal for equal answers."""
    try:
        return hashlib.sha256(codec.encode([outcome.value, outcome.left, outcome.changed])).digest()
    except NotPlain:
        return b""
