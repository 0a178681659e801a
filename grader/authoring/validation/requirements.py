"""The requirements that `grade validate` holds an assignment to, and the warnings that it gives.

Each requirement is a function that yields the problems it finds, as sentences for the author.
"""

import ast
import importlib.util
import os
import pkgutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import cache, cached_property, partial
from pathlib import Path

import msgspec

from grader.authoring.keys import notebook_keys
from grader.authoring.keys.maker import PUBLIC_SEED, KeyMaker
from grader.authoring.keys.outdated import why_stale
from grader.authoring.keys.solution import as_submission
from grader.authoring.keys.ties import without_ties
from grader.authoring.solutions import Solutions, load_solutions
from grader.authoring.validation.examples import failing_examples
from grader.authoring.validation.notebooks import NotebookValidation
from grader.authoring.workspace import Feedback, Workspace, authors_launcher
from grader.checks import course
from grader.checks.assignment import Assignment
from grader.checks.case import Case, copy_of
from grader.checks.check import Value
from grader.checks.draw import draw_seeded
from grader.checks.failure import CallFault
from grader.checks.function import Function
from grader.checks.key import Suite
from grader.checks.layout import Sources
from grader.checks.mistake import Mistake
from grader.checks.misuse import blame
from grader.checks.source import Code
from grader.checks.task import LibraryRule, Task
from grader.errors import GradeError
from grader.grading.answers.finding import Finder
from grader.grading.feedback import targets
from grader.grading.report import handout, html
from grader.grading.wording import in_words
from grader.result import Result
from grader.runner.launcher import Launcher
from grader.submission.files import Submission
from grader.submission.names import parameters

KEY_IS_CURRENT = "the key is current"
STUB_GETS_ZERO = "the stub gets 0"
NOTHING_LEFT_OUT = "every imported test is carried over, or waived"
_WIDE_MARGIN = 5  # tolerances
_TIE_DRAWS = 10  # for each case of a check, since other seeds may make ties that the key lacks

Requirement = Callable[["Validation"], Iterator[str]]


class Validation:
    """Tests that an author's assignment is fit to release, one named requirement at a time.

    The tests use the public cases, and further sets of newly generated cases. `seeds` is the number
    of those sets. Private checks are tested in the same way as public ones.
    """

    def __init__(self, workspace: Workspace, seeds: int = 0) -> None:
        self.workspace = workspace
        self.assignment = workspace.assignment
        self.solutions = workspace.solutions
        self.requirements = _requirements(workspace.solutions)
        self.notebooks = NotebookValidation(workspace)
        self._seeds = seeds

    def problems(self, requirement: str) -> list[str]:
        """Test the named requirement, and list its problems. The list is empty if it is met."""
        try:
            return list(self.requirements[requirement](self))
        except GradeError as error:
            return [str(error)]

    @property
    def maker(self) -> KeyMaker:
        """An object that builds keys for the assignment, including its private checks."""
        return self.workspace.maker.with_private_checks()

    @cached_property
    def public(self) -> Suite:
        """The public key's suite, with cases for the private checks added."""
        maker, public = self.maker, self.workspace.public_key.public
        if private := maker.private_checks(public):
            return public | maker.measured_suite(maker.draw(PUBLIC_SEED, checks=private))
        return public

    @cached_property
    def suites(self) -> dict[str, Suite]:
        """The suites to validate on, by name: "public", and a newly generated one for each seed."""
        maker, suites = self.maker, {"public": self.public}
        for number in range(1, self._seeds + 1):
            seed = f"validate-{number}"
            suites[seed] = maker.suite_like(self.public, maker.draw(seed))
        return suites

    def grade(
        self, source: Sources, suite: Suite, feedback: Feedback = "brief", only: str | None = None
    ) -> Result:
        """Grade source code on this suite, including the private checks.

        The key's known mistakes are left out, so the feedback never names one. If `only` is given,
        only that task is graded. Notebook tasks are left to `self.notebooks`.
        """
        chosen = msgspec.structs.replace(
            self.workspace.public_key, public=suite, mistakes=[], notebook=msgspec.UNSET
        )
        grader = self.workspace.grader(chosen, feedback, whole=True)
        return grader.grade(as_submission(self.assignment, source), only)


def validation_tests(
    folder: str | os.PathLike[str] = ".", *, seeds: int = 2
) -> Callable[..., None]:
    """Make a pytest test that validates a course, with one item for each requirement.

    In a test file, write `test_assignments = validation_tests()`.
    """
    import pytest

    here, stack = Path(folder).resolve(), ExitStack()
    assignments = {assignment.name: assignment for assignment in course.select(here, [])}
    items = []
    for name, assignment in assignments.items():
        for requirement in _requirements(load_solutions(assignment, here)):
            items.append(pytest.param(name, requirement, id=f"{name}: {requirement}"))

    # No process starts until a test runs, so that collecting the tests stays quick.
    @cache
    def launcher() -> Launcher:
        return stack.enter_context(authors_launcher())

    @cache
    def validation(name: str) -> Validation:
        return Validation(Workspace.load(assignments[name], here, launcher()), seeds)

    @pytest.mark.parametrize(("assignment", "requirement"), items)
    def test(assignment: str, requirement: str, request: pytest.FixtureRequest) -> None:
        request.config.add_cleanup(stack.close)
        if problems := validation(assignment).problems(requirement):
            pytest.fail("\n".join(problems), pytrace=False)

    return test


def _requirements(solutions: Solutions) -> dict[str, Requirement]:
    """Return the tests that an assignment must pass in `grade validate`, by name.

    Besides the standard tests, there is one for each alternative solution and each known mistake.
    """
    found: dict[str, Requirement] = {
        KEY_IS_CURRENT: _key_is_current,
        "the stub's signatures match": _signatures_match,
        STUB_GETS_ZERO: _stub_gets_zero,
        "the handout's values are true": _handout_is_true,
        "the report draws": _report_draws,
        "reference gets full marks": _reference_passes,
    }
    if solutions.whole.imports:
        found[NOTHING_LEFT_OUT] = lambda _: notebook_keys.left_out(solutions)
    for name, source in solutions.alternatives.items():
        found[f"alternative {name} gets full marks"] = partial(_alternative_passes, source)
    mistakes: dict[str, list[Mistake]] = {}
    for mistake in solutions.mistakes:
        mistakes.setdefault(f"{mistake.name} in {mistake.function}", []).append(mistake)
    for name, entries in mistakes.items():
        found[f"{name} is caught and named"] = partial(_is_caught_and_named, entries)
    return found


def _key_is_current(validation: Validation) -> Iterator[str]:
    if change := why_stale(validation.workspace):
        yield f"The key is stale: {change}. Run `grade key {validation.assignment.name}`."


def _signatures_match(validation: Validation) -> Iterator[str]:
    """Yield a message for each mismatch in a task's parameters.

    The reference's parameters are compared with those declared in checks.py, and with the stub's.
    """
    stub, reference = Code(_stub(validation.assignment)), Code(validation.solutions.reference)
    for task in validation.assignment.tasks.values():
        declared, wanted = list(task.signature.parameters), _parameters(reference, task)
        if wanted is None and task.signature.owner:
            continue  # It is inherited from a library, or the class is a dataclass.
        positional = declared[: len(declared) - len(task.signature.keywords)]
        if wanted is None or not _accepts(reference, task, positional):
            yield (
                f"{task.name} takes {wanted or []} in the reference, but not in checks.py "
                f"({task.where})."
            )
        given = _parameters(stub, task)
        # A master notebook may well leave the whole function for students to write.
        if given is None and not validation.assignment.imports:
            yield f"The stub has no {task.name}."
        elif given is not None and given != wanted:
            yield f"{task.name} takes {given} in the stub, not {wanted}."


def _parameters(code: Code, task: Task) -> list[str] | None:
    """List the parameters of a task's function in this code, or return None if it has none."""
    function = code.function(task.name)
    if function is None or not isinstance(function.node, ast.FunctionDef):
        return None
    return parameters(function.node)


def _accepts(code: Code, task: Task, positional: list[str]) -> bool:
    """Say whether a task's function begins with these parameters. `*args` takes any names."""
    function = code.function(task.name)
    assert function and isinstance(function.node, ast.FunctionDef)
    own, declared = parameters(function.node), function.node.args
    if declared.vararg:
        positional = positional[: len(own) - len(declared.kwonlyargs)]
    return positional == own[: len(positional)]


def _stub(assignment: Assignment) -> Sources:
    """Read the stub's modules. Raise GradeError if there are none, or if one is not Python."""
    paths = list(course.stub_of(assignment)) or [assignment.stub.name]
    return {path: course.read_code(assignment.folder / path) for path in paths}


def _stub_gets_zero(validation: Validation) -> Iterator[str]:
    """Yield a problem if the untouched stub earns points, or already has a written answer."""
    assignment = validation.assignment
    for check in validation.grade(_stub(assignment), validation.public).checks:
        if check.score or check.status == "grader_error":
            yield f"The stub earns {check.score:g} points from {check.id}. {check.message}"
    yield from validation.notebooks.stub_gains()
    handed_out = Submission("the stub", (), None, course.files_of(assignment))
    for name, answer in Finder(assignment).answers(handed_out).items():
        if (answer.text or answer.pictures) and not answer.is_stray:
            yield (
                f"The stub has an answer to {name}: {answer.text or 'a picture':.60} Leave "
                "only its label."
            )


def _handout_is_true(validation: Validation) -> Iterator[str]:
    """Yield a message for each `>>>` example in the handout that fails on the reference.

    The handout is also rendered, to test that it can be.
    """
    assignment = validation.assignment
    if assignment.notebook_tasks and not assignment.handout.is_file():
        return  # The notebook is its own handout.
    handout.page(assignment, is_strict=True)
    yield from failing_examples(assignment, validation.solutions.reference)


def _report_draws(validation: Validation) -> Iterator[str]:
    """Yield a message for each task where the author's code for the report raises an exception.

    That code adds figures and notes to a student's report, and is tried here on the reference.
    Grading silently skips it if it raises, so the author would not otherwise find out.
    """
    workspace, reference = validation.workspace, validation.solutions.reference
    with workspace.maker.solution(reference) as solution:
        for task in workspace.assignment.graded:
            try:
                for _, picture, check in task.figures:
                    f = Function(solution.proxy(task, check.seconds))
                    picture(f, copy_of(Case(**workspace.public_key.public[check.id].inputs[0])))
                for _, note in task.notes:
                    with suppress(AssertionError, CallFault):
                        note(Function(solution.proxy(task)))
            except Exception as error:
                cause = blame(error, workspace.assignment.folder.parent)
                yield f"A figure or a note on {task.name} fails on the reference. {cause}"
    html.report(workspace.grade_as_student(reference, "full"))


def _reference_passes(validation: Validation) -> Iterator[str]:
    """Yield a message for each check that the reference fails, or that a stand-in fails.

    Also yield a message for each misspelt name in a library rule.
    """
    yield from misspelt_library_rules(validation.assignment)
    yield from _gets_full_marks(validation.solutions.reference, validation)
    for task in validation.assignment.tasks.values():
        if task.stand_in:
            yield from _stand_in_passes(task, validation)
    if validation.assignment.notebook_tasks:
        yield from validation.notebooks.reference_losses()


def _alternative_passes(source: Sources, validation: Validation) -> Iterator[str]:
    yield from _gets_full_marks(source, validation)
    if validation.assignment.notebook_tasks:
        yield from validation.notebooks.losses_of(source)


def _gets_full_marks(source: Sources, validation: Validation) -> Iterator[str]:
    """Yield a message for each check that the correct solution `source` fails.

    It is graded on the public cases, and on newly drawn ones.
    """
    for seed, suite in validation.suites.items():
        for check in validation.grade(source, suite).checks:
            if check.status != "passed" and not check.cause:
                yield f"On the {seed} cases it loses {check.id}: {check.message}"


def _stand_in_passes(task: Task, validation: Validation) -> Iterator[str]:
    """Run a task's checks on its stand-in, and yield a message about the first failure."""
    module, _, function = str(task.stand_in).partition(":")
    reference = validation.solutions.reference
    path, name = Code(reference).home(task.name) or (next(iter(reference)), task.spellings[0])
    text = f"""{reference[path]}
def {name}(*arguments):
    import importlib
    return getattr(importlib.import_module({module!r}), {function!r})(*arguments)"""
    for verdict in validation.maker.verdicts(task, {**reference, path: text}, validation.public):
        if not verdict.failure:
            continue
        if verdict.raised:
            why = f"{verdict.raised.type}: {verdict.raised.message}."
        else:
            why = in_words(verdict.failure.reason)
        yield (
            f"The stand-in {task.stand_in} ({task.where}) fails {verdict.check.id}. {why} It must "
            "be a function of an installed library that takes the task's arguments."
        )
        return


def _is_caught_and_named(entries: list[Mistake], validation: Validation) -> Iterator[str]:
    """Yield a message if a known mistake nearly passes, or if feedback does not recognise it.

    A known mistake is a wrong solution that the author has declared and named. `entries` are all
    the declarations with one name. Every version of the wrong code in them is tested.
    """
    name, workspace = entries[0].name, validation.workspace
    sources = []
    for mistake in entries:
        task = workspace.maker.task_of(mistake, workspace.public_key.public)
        sources += [(task, source) for source in mistake.sources(validation.solutions.reference)]
    for number, (task, source) in enumerate(sources, 1):
        which = f"Variant {number}" if len(sources) > 1 else "It"
        for seed, margin in _narrow_margins(task, source, validation):
            yield (
                f"{which} is not caught by a wide margin on the {seed} cases: it is "
                f"{margin:.2g} tolerances from right, and {_WIDE_MARGIN} are needed."
            )
        if task.given and not task.stand_in:
            continue
        only = None if task.given else task.name
        result = workspace.grade_as_student(source, "brief", only)
        named = {check.mistake for check in result.checks if check.mistake}
        if not named:
            yield (
                f"{which} is named as nothing. On some case it must differ from every "
                "other mistake, and give more than an error or nan."
            )
        elif named != {name}:
            yield f"{which} is named as {', '.join(sorted(named))}."


def _narrow_margins(
    task: Task, source: Sources, validation: Validation
) -> Iterator[tuple[str, float]]:
    """Yield `(suite name, margin)` wherever the wrong code `source` passes or nearly passes.

    The margin is the code's largest error divided by the tolerance, so 1 or less would pass. A
    suite is yielded if its margin is below `_WIDE_MARGIN`.
    """
    maker, suites = validation.workspace.maker, validation.suites
    behaviours = maker.behaviour(task, source, list(suites.values()))
    for (seed, suite), seen in zip(suites.items(), behaviours, strict=True):
        margin = targets.margin(seen, targets.value_targets(task, suite))
        if margin <= 1 and not all(check.passed for check in maker.verdicts(task, source, suite)):
            continue  # Its values look right, but a rule catches it.
        if margin < _WIDE_MARGIN:
            yield seed, margin


def misspelt_library_rules(assignment: Assignment) -> Iterator[str]:
    """Yield a message for each library rule that names a function which does not exist.

    Such a rule is probably misspelt, and would never apply.
    """
    for rule in assignment.every_library_rule:
        if "." in rule.name and _is_installed(rule):
            try:
                pkgutil.resolve_name(rule.name)
            except (ImportError, AttributeError):
                yield f"{rule.where}: there is no {rule.title}."


def library_warnings(assignment: Assignment) -> Iterator[str]:
    """Yield a warning for each library rule that names a library which is not installed.

    Without the library, a misspelt name in the rule cannot be detected.
    """
    for rule in assignment.every_library_rule:
        if not _is_installed(rule):
            yield f"{rule.where}: {rule.title} is not installed, so its spelling is unchecked."


def _is_installed(rule: LibraryRule) -> bool:
    return importlib.util.find_spec(rule.name.partition(".")[0]) is not None


def tie_warnings(validation: Validation) -> Iterator[str]:
    """Yield a warning for each check whose expected answer can depend on how a tie is broken.

    A correct function could break the tie the other way, and fail. Ties are looked for in newly
    drawn cases.
    """
    whole, reference = validation.solutions.whole, validation.solutions.reference
    checks = [check for check in whole.checks if isinstance(check, Value)]
    drawn = {}
    for check in checks:
        drawn[check.id] = draw_seeded(check.cases, _TIE_DRAWS * check.count, "ties")
    kept = without_ties(whole, validation.maker, reference, drawn, validation.public)
    for check in checks:
        count = len(drawn[check.id])
        if tied := count - len(kept[check.id]):
            yield (
                f"{check.where}: in {tied} of {count} fresh cases, the answer to {check.id} hangs "
                "on a tie, which a right answer may break the other way. Draw cases without "
                "ties, or state the rule in the handout."
            )
