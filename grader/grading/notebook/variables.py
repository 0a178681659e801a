"""Marks a variable. A notebook may give one name several values, so this also picks among them.

The value at the task's check cell comes first. Up to two others are looked at, so that reusing the
name costs nothing. But of answers that could be guessed, only one ever counts.
"""

import ast
import builtins
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from grader.checks.accuracy import Accuracy
from grader.checks.case import Case
from grader.checks.check import Check, Value
from grader.checks.failure import CallFault, Failure
from grader.checks.key import FrozenCases, NotebookKey
from grader.checks.proxy import FunctionProxy
from grader.checks.variable import Form, Shape, Variable
from grader.errors import GraderFault
from grader.grading.marking.checking import failed, run_check
from grader.grading.marking.secret import worse
from grader.grading.marking.verdict import CheckVerdict
from grader.grading.notebook import origins
from grader.grading.notebook.running import NotebookRun, Visit
from grader.grading.notebook.verdicts import TaskVerdict
from grader.reason import because
from grader.runner.remote import Budget
from grader.submission.notebook import Notebook
from grader.values.kinds import Misfit
from grader.values.show import show
from grader.values.special import Opaque

_MOST_VALUES = 3


def visits(
    variable: Variable,
    notebook: Notebook,
    end: int,
    public: NotebookKey,
    hidden: NotebookKey | None,
) -> list[Visit]:
    """List the visits that judge each value which may be the answer, the likeliest first."""
    found = []
    for position in positions(variable, notebook, end):
        look = partial(_judge, variable, position, public, hidden)
        found.append(Visit(position, look, variable.names))
    return found


def positions(variable: Variable, notebook: Notebook, end: int) -> list[int]:
    """List the positions at which a variable may hold its answer, the likeliest first."""
    if notebook.is_history:  # The other values are from old versions of the cell.
        return [end]
    ends = dict.fromkeys(map(notebook.end_of_cell, notebook.setters(variable.names)))
    before = [position for position in ends if position <= end]
    found = [end, *reversed(before[:-1]), *(position for position in ends if position > end)]
    found.sort(key=lambda position: _is_a_loops(variable.name, notebook, position))
    return found[:_MOST_VALUES]


def verdict(variable: Variable, notebook: Notebook, found: Sequence[TaskVerdict]) -> TaskVerdict:
    """Return the verdict that counts, of those on the variable's values. The likeliest is first."""
    counted = [one for one in found if one.checks[0].passed]
    if not counted:
        return next((one for one in found if one.checks[0].status != "not_attempted"), found[0])
    if variable.choices or variable.kind in (str, bool):
        return counted[0]
    typed = [one for one in counted if _is_typed_in(variable.name, notebook, one.position)]
    counted = [one for one in counted if one not in typed[1:]]
    return max(counted, key=lambda one: sum(check.score for check in one.checks))


def proxy_for(variable: Variable, run: NotebookRun, seconds: float | None = None) -> FunctionProxy:
    """Make the proxy whose call gives the variable's present value."""

    def no_others(*_: Any) -> FunctionProxy:
        raise GraderFault("A check on a variable asked for another task.")

    budget = Budget(seconds or run.seconds_for(()))
    return FunctionProxy(variable.task.signature, run.workers, budget, no_others)


def value_of(variable: Variable, run: NotebookRun, shape: Shape) -> Any:
    """Return the variable's present value. Raise CallFault if it has none, or the wrong form."""
    proxy, name = proxy_for(variable, run), variable.name
    [outcome] = proxy.outcomes([Case()])
    if outcome.raised and outcome.raised.kind == "undefined":
        raise CallFault(because("not_set", name=name), "not_attempted")
    proxy.refuse_if_raised(outcome)
    value = outcome.value
    if value is None or (isinstance(value, Opaque) and value.type == "ellipsis"):
        blank = "None" if value is None else "..."
        raise CallFault(because("placeholder", name=name, value=blank), "not_attempted")
    try:
        return variable.fitted(value, shape)
    except Misfit as misfit:
        raise CallFault(misfit.reason) from None


def _judge(
    variable: Variable,
    position: int,
    public: NotebookKey,
    hidden: NotebookKey | None,
    run: NotebookRun,
) -> TaskVerdict:
    """Run every check that the keys allow on the variable's present value."""
    secret = hidden.suite if hidden else {}
    checks = [one for one in variable.checks if one.id in public.suite or one.id in secret]
    try:
        value = value_of(variable, run, public.shapes.get(variable.name))
    except CallFault as fault:
        verdicts = [failed(check, Failure.of(fault)) for check in checks]
    else:
        verdicts = [_check(variable, one, value, public.suite, secret, run) for one in checks]
    marked = [replace(one, private=one.check.id not in public.suite) for one in verdicts]
    return TaskVerdict(variable, position, tuple(marked))


def _check(
    variable: Variable,
    check: Check,
    value: Any,
    public: Mapping[str, FrozenCases],
    secret: Mapping[str, FrozenCases],
    run: NotebookRun,
) -> CheckVerdict:
    if isinstance(check, Form):
        return CheckVerdict(check, "passed")
    if isinstance(check, Value):
        expected = (public.get(check.id) or secret[check.id]).answers[0]
        if check.accepts(value, expected):
            return CheckVerdict(check, "passed", check.points)
        reason = because("wrong_variable", name=variable.name)
        return failed(check, Failure(Case(), reason, show(expected[0]), show(value)))
    assert isinstance(check, Accuracy)
    verdict = _measure(variable, check, public[check.id], run) if check.id in public else None
    if check.id not in secret or (verdict and not (verdict.score or verdict.passed)):
        assert verdict
        return verdict
    run.has_seen_secrets = True
    in_secret = _measure(variable, check, secret[check.id], run)
    return worse(verdict, in_secret) if verdict else in_secret


def _measure(
    variable: Variable, check: Accuracy, frozen: FrozenCases, run: NotebookRun
) -> CheckVerdict:
    return run_check(variable.task, check, proxy_for(variable, run, check.seconds), frozen, ())


def _is_a_loops(name: str, notebook: Notebook, position: int) -> bool:
    """Say whether the name's value at a position is left over from `for name in …`."""
    for index in origins.makers(notebook, name, position)[:1]:
        statement = notebook.steps[index].statement
        if isinstance(statement, ast.For):
            return any(getattr(node, "id", "") == name for node in ast.walk(statement.target))
    return False


def _is_typed_in(name: str, notebook: Notebook, position: int) -> bool:
    """Say whether the name's value at a position is worked out from no other variable."""
    for index in origins.makers(notebook, name, position):
        if any(
            read != name and not hasattr(builtins, read) for read in notebook.steps[index].reads
        ):
            return False
    return True
