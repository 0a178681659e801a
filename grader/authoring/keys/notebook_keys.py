"""Builds the public and the hidden key for an assignment's notebook tasks."""

from collections.abc import Iterator

from grader.authoring.importing import reading
from grader.authoring.keys.notebook import Recording, code_of_tests, libraries_in, record
from grader.authoring.keys.solution import as_submission
from grader.authoring.solutions import Solutions
from grader.authoring.stubs import generate
from grader.authoring.stubs.notebook_cells import master_of, reference_of
from grader.checks import course
from grader.checks.assignment import Assignment
from grader.checks.key import NotebookKey
from grader.checks.layout import parsed
from grader.errors import GradeError
from grader.runner.launcher import Launcher
from grader.submission.files import Submission, from_memory
from grader.values.difference import Comparison


def reference_work(assignment: Assignment, solutions: Solutions) -> Submission:
    """Return the reference as a student would hand it in. Notebook tasks need its cells."""
    if not (assignment.notebook_tasks and solutions.notebook):
        return as_submission(assignment, solutions.reference)
    notebook = reference_of(assignment, master_of(assignment, solutions.notebook).cells)
    script = assignment.stub.name
    modules = {path: text.encode() for path, text in solutions.reference.items() if path != script}
    return from_memory(notebook.name, {**notebook.files, **modules})


def public_key(assignment: Assignment, solutions: Solutions, launcher: Launcher) -> NotebookKey:
    """Build the part that students get. It has only the values that the author reveals."""
    key = _recorded(assignment, solutions, launcher, "public").key
    for task in assignment.notebook_tasks.values():
        for check in filter(task.is_private, task.checks):
            del key.suite[check.id]
    # What the reference alone imports would be a hint.
    stub = generate.due(assignment, solutions) or course.stub_of(assignment)
    code = [one for path in stub if path.endswith(".py") for one in parsed(stub[path]).body]
    key.libraries = libraries_in([*code, *code_of_tests(assignment)])
    return key


def hidden_key(solutions: Solutions, launcher: Launcher, seed: str) -> NotebookKey:
    """Build the part that only the instructor has, with cases that are drawn from `seed`."""
    return _recorded(solutions.whole, solutions, launcher, seed).key


def changes(then: NotebookKey, now: NotebookKey) -> Iterator[str]:
    """Yield a message for each way in which a public key differs from one built just now."""
    for name in then.shapes.keys() | now.shapes.keys():
        if then.shapes.get(name) != now.shapes.get(name):
            yield f"the reference's `{name}` has another shape"
    for check, frozen in now.suite.items():
        old = then.suite[check]
        if Comparison().first(frozen.inputs, old.inputs):
            yield f"{check} now draws other cases"
        elif Comparison().first(frozen.expected, old.expected):
            yield f"the reference now answers {check} differently"
    for test, permits in now.permits.items():
        if not set(permits).issubset(then.permits[test]):
            yield f"{test} now uses the reference's objects differently"


def left_out(solutions: Solutions) -> Iterator[str]:
    """Yield a message for each test that was neither carried over nor waived."""
    whole = solutions.whole
    tests = whole.hidden_imports.left_out if whole.hidden_imports else []
    for test in tests:
        if test.id not in whole.waived:
            yield (
                f"{test.id} (cell {test.cell}) was not carried over. {test.reason} Rewrite it and "
                f'import again, or waive it in checks.py: ex.imported(waive=["{test.id}"]).'
            )
    for name in sorted(set(whole.waived).difference(test.id for test in tests)):
        yield f"checks.py waives {name}, which is not a test that was left out. Remove it there."


def _recorded(
    assignment: Assignment, solutions: Solutions, launcher: Launcher, seed: str
) -> Recording:
    if assignment.imports:
        _refuse_if_edited(assignment, solutions)
    work = reference_work(assignment, solutions)
    recording = record(assignment, work, assignment.data, launcher, seed)
    for test, reason in recording.failures.items():
        raise GradeError(f"The reference no longer passes {test}. {reason}")
    return recording


def _refuse_if_edited(assignment: Assignment, solutions: Solutions) -> None:
    """Raise GradeError unless the master notebook is the one that the tests were taken from."""
    assert assignment.imports
    notebook = solutions.folder / f"{assignment.name}.ipynb"
    if reading.fingerprint(notebook) != assignment.imports.master:
        raise GradeError(f"{notebook} has changed. Run `grade import` on it.")
    if not solutions.whole.hidden_imports:
        raise GradeError(f"The hidden tests are missing. Run `grade import` on {notebook}.")
