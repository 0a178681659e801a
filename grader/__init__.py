"""An autograder for numerical programming. Only the names in `__all__` are public."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from grader.errors import GradeError
from grader.version import __version__

if TYPE_CHECKING:
    from grader.api import fetch, grade, hand_in, load, unpack
    from grader.authoring.validation.requirements import validation_tests
    from grader.checks.assignment import Assignment
    from grader.checks.case import Case
    from grader.checks.draw import Draw
    from grader.checks.expect import expect
    from grader.checks.function import Function
    from grader.checks.mistake import Mistake, Waiver
    from grader.checks.task import Task
    from grader.grading.replay.deep import give_weights, gradients, use_the_cpu
    from grader.grading.report.student import Report
    from grader.runner.protocol import Limits
    from grader.values.kinds import ArrayOf
    from grader.values.plot import Plot

__all__ = [
    "ArrayOf",
    "Assignment",
    "Case",
    "Draw",
    "Function",
    "GradeError",
    "Limits",
    "Mistake",
    "Plot",
    "Report",
    "Task",
    "Waiver",
    "__version__",
    "expect",
    "fetch",
    "give_weights",
    "grade",
    "gradients",
    "hand_in",
    "load",
    "unpack",
    "use_the_cpu",
    "validation_tests",
]

# Loaded on first use, so that `grade --help` and a starting worker stay quick.
_HOMES = {
    "ArrayOf": "values.kinds",
    "Assignment": "checks.assignment",
    "Case": "checks.case",
    "Draw": "checks.draw",
    "Function": "checks.function",
    "Limits": "runner.protocol",
    "Mistake": "checks.mistake",
    "Plot": "values.plot",
    "Report": "grading.report.student",
    "Task": "checks.task",
    "Waiver": "checks.mistake",
    "expect": "checks.expect",
    "fetch": "api",
    "give_weights": "grading.replay.deep",
    "grade": "api",
    "gradients": "grading.replay.deep",
    "hand_in": "api",
    "load": "api",
    "unpack": "api",
    "use_the_cpu": "grading.replay.deep",
    "validation_tests": "authoring.validation.requirements",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'grader' has no attribute {name!r}")
    if name in ("fetch", "grade", "hand_in") and os.environ.get("GRADE_WORKER"):
        return _do_nothing  # A notebook that is being graded must not start to grade itself.
    return getattr(import_module(f"grader.{_HOMES[name]}"), name)


def _do_nothing(*_: Any, **__: Any) -> None:
    return None
