"""Runs the reference notebook, and records what a key needs for variables and imported tests."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from grader.checks import course
from grader.checks.accuracy import Accuracy, NoTierReached
from grader.checks.assignment import Assignment
from grader.checks.case import Case
from grader.checks.check import Value
from grader.checks.draw import draw_seeded
from grader.checks.failure import CallFault
from grader.checks.imported import ImportedTest
from grader.checks.key import FrozenCases, NotebookKey
from grader.checks.misuse import blame
from grader.checks.variable import Variable, shape_of
from grader.errors import GradeError, GraderFault
from grader.grading.feedback.errors import meaning
from grader.grading.marking.session import Session
from grader.grading.marking.verdict import CheckVerdict
from grader.grading.notebook import origins, tests, variables
from grader.grading.notebook.marking import Scheme
from grader.grading.notebook.running import NotebookRun, Visit, ends_of_answers
from grader.grading.wording import in_words
from grader.runner.launcher import Launcher
from grader.runner.notebook_protocol import WORKER_MODULE
from grader.submission import names
from grader.submission.files import Submission
from grader.submission.imports import imported_modules, is_library
from grader.submission.notebook import GRADERS, Notebook, choose
from grader.values import codec
from grader.values.scale import is_tiny, parts_of

_MOST_DRAWS = 10


@dataclass
class Recording:
    """What the reference gave. `failures` says why, for each imported test that it fails."""

    key: NotebookKey = field(default_factory=NotebookKey)
    failures: dict[str, str] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)  # of the reference's own statements
    slowest: float = 0  # seconds, for one statement or test


def record(
    assignment: Assignment,
    reference: Submission,
    data: Mapping[str, bytes],
    launcher: Launcher,
    seed: str = "public",
) -> Recording:
    """Run the reference once, and record it for all of an assignment's notebook checks.

    Cases are drawn from `seed`. Raise GradeError if the reference cannot give a variable's value.
    """
    known, recording = course.names_of(assignment), Recording()
    with Session(assignment, known, reference, launcher) as session:
        notebook = choose(session.project, reference, known)
        recording.key.libraries = libraries_in(_code_of(assignment, notebook))
        launcher.preload([WORKER_MODULE, *recording.key.libraries])
        ends = ends_of_answers(notebook, assignment.notebook_tasks.values())
        planned: list[Visit] = []
        for task in assignment.notebook_tasks.values():
            if isinstance(task, Variable):
                [end, *_] = variables.positions(task, notebook, ends[task.name])
                look = partial(_record_variable, task, end, seed, recording.key)
                planned.append(Visit(end, look))
            else:
                planned += tests.visits(task, ends[task.name], None, ())
        with Scheme(assignment, NotebookKey(), None, data).open_run(session, notebook) as run:
            found = run.visit(planned)
            recording.errors = [
                _error_at(run, index) for index in sorted({*run.errors, *run.stops})
            ]
            recording.slowest = run.workers.slowest
            for visit, ran in found.items():
                if ran:
                    _record_test(ran, visit.position, run, recording)
    return recording


def libraries_in(code: list[ast.stmt]) -> list[str]:
    """List the installed libraries that some code imports, for workers to have ready."""
    found = []
    for statement in names.all_statements(code):
        if isinstance(statement, names.Import) and not getattr(statement, "level", 0):
            found += imported_modules(statement)
            if isinstance(statement, ast.ImportFrom):  # Each name may be a module too.
                found += [
                    f"{statement.module}.{one.name}"
                    for one in statement.names
                    if one.name.islower()
                ]
    wanted = [name for name in dict.fromkeys(found) if not f"{name}.".startswith(GRADERS)]
    tops = {name: name.partition(".")[0] for name in wanted}
    return [name for name, top in tops.items() if top.isidentifier() and is_library(top)]


def code_of_tests(assignment: Assignment) -> list[ast.stmt]:
    """Return the statements of an assignment's imported tests, and of what they are given."""
    code = []
    for task in assignment.notebook_tasks.values():
        for check in task.checks:
            if isinstance(check, ImportedTest):
                test = check.stored.code
                for text in (test.source, *test.given.values(), *test.star_imports):
                    code += ast.parse(text).body
    return code


def _code_of(assignment: Assignment, notebook: Notebook) -> list[ast.stmt]:
    return [*(step.statement for step in notebook.steps), *code_of_tests(assignment)]


def _record_test(ran: tests.Ran, position: int, run: NotebookRun, recording: Recording) -> None:
    checked, outcome = ran
    if checked.passed and outcome:
        recording.key.permits[checked.check.id] = outcome.permits
    else:
        recording.failures[checked.check.id] = _why_it_fails(checked, position, run)


def _why_it_fails(checked: CheckVerdict, position: int, run: NotebookRun) -> str:
    failure, test = checked.failure, checked.check
    assert failure and isinstance(test, ImportedTest)
    said = f"Your own solution does not pass it here. {in_words(failure.reason)}"
    if failure.reason.code == "other_output" and not test.stored.code.output.strip():
        said = "Its cell has no saved output to compare with. Run the notebook, and save it."
    elif failure.reason.code == "other_output":
        said += (
            f" It gives {failure.actual!r:.80}, and the saved output is {failure.expected!r:.80}."
        )
    return " ".join([said, *_errors_behind(test.stored.code.students, position, run)])


def _errors_behind(wanted: Any, position: int, run: NotebookRun) -> list[str]:
    """Describe the first failed statement that these names depend on, if there is one."""
    broken = origins.ancestors(run.notebook, wanted, position) & {*run.errors, *run.stops}
    return [_error_at(run, min(broken))] if broken else []


def _error_at(run: NotebookRun, index: int) -> str:
    code = origins.place_of(run.notebook, index).code.strip()[:70]
    if stopped := run.stops.get(index):
        return f"In the reference, {in_words(stopped.of(code).reason)}"
    return f"In the reference, `{code}` fails. {meaning(run.errors[index])}"


def _record_variable(
    variable: Variable, position: int, seed: str, key: NotebookKey, run: NotebookRun
) -> None:
    try:
        value = variables.value_of(variable, run, None)
    except CallFault as fault:
        why = " ".join([in_words(fault.reason), *_errors_behind(variable.names, position, run)])
        raise GradeError(f"{variable.where}: in the reference, {why}") from fault
    if (shape := shape_of(value)) is not None:
        key.shapes[variable.name] = shape
    for check in variable.checks:
        if isinstance(check, Accuracy):
            key.suite[check.id] = _measured(variable, check, seed, run)
        elif isinstance(check, Value):
            _refuse_if_tiny(check, value)
            key.suite[check.id] = FrozenCases([{}], [[value]], scales={})
        else:
            key.suite[check.id] = FrozenCases([], [])


def _refuse_if_tiny(check: Value, value: Any) -> None:
    """Raise GradeError if the usual tolerance would take 0 for the reference's value."""
    if not check.has_own_atol and any(is_tiny([part]) for part in parts_of(value).values()):
        raise GradeError(
            f"{check.where}: `{check.part}` has numbers so near 0 that 0 would pass for them. Give "
            "atol=0 if they are meant, or a tolerance such as atol=1e-6 if they stand for 0."
        )


def _measured(variable: Variable, check: Accuracy, seed: str, run: NotebookRun) -> FrozenCases:
    """Draw a case, and record the reference's figure. If that misses by chance, draw again."""
    roots = (run.session.assignment.folder.parent.parent,)
    for number in range(_MOST_DRAWS):
        try:
            [inputs] = codec.decode(
                codec.encode(draw_seeded(check.cases, 1, f"{seed}/{check.id}/{number}"))
            )
            proxy = variables.proxy_for(variable, run, check.seconds)
            return FrozenCases([inputs], [check.expected(proxy, Case(**inputs))], scales={})
        except (GradeError, GraderFault):
            raise
        except CallFault as fault:
            why = meaning(fault.raised) if fault.raised else in_words(fault.reason)
            raise GradeError(f"The reference fails {check.id} ({check.where}): {why}") from fault
        except Exception as error:
            if (
                not isinstance(error, NoTierReached)
                or seed == "public"
                or number == _MOST_DRAWS - 1
            ):
                why = blame(error, *roots, otherwise=check.where)
                raise GradeError(f"The check {check.id} cannot run. {why}") from error
    raise AssertionError
