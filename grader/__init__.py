"""An autograder for numerical programming. Only the names in `__all__` are public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from grader.errors import GradeError
from grader.version import __version__

if TYPE_CHECKING:
    from grader.api import Report, grade, load, unpack
    from grader.authoring.assignment import Assignment
    from grader.authoring.case import Case
    from grader.authoring.draw import Draw
    from grader.authoring.expect import expect
    from grader.authoring.function import Function
    from grader.authoring.mistake import Mistake, Waiver
    from grader.authoring.task import Task
    from grader.plot import Plot
    from grader.validation.pytest_items import validation_tests
    from grader.values.kinds import ArrayOf
    from grader.worker.messages import Limits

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
    "grade",
    "load",
    "unpack",
    "validation_tests",
]

# Loaded on first use, so that `grade --help` and a starting worker stay quick.
_HOMES = {
    "ArrayOf": "values.kinds",
    "Assignment": "authoring.assignment",
    "Case": "authoring.case",
    "Draw": "authoring.draw",
    "Function": "authoring.function",
    "Limits": "worker.messages",
    "Mistake": "authoring.mistake",
    "Plot": "plot",
    "Report": "api",
    "Task": "authoring.task",
    "Waiver": "authoring.mistake",
    "expect": "authoring.expect",
    "grade": "api",
    "load": "api",
    "unpack": "api",
    "validation_tests": "validation.pytest_items",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'grader' has no attribute {name!r}")
    return getattr(import_module(f"grader.{_HOMES[name]}"), name)
