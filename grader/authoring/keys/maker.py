"""Builds the parts of a key: draws cases, and records what the reference and mistakes answer."""

import re
from collections.abc import Container, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial

import numpy as np
from msgspec import UNSET

from grader.authoring import ownership
from grader.authoring.keys import helper_calls, notebook_keys
from grader.authoring.keys.recipe import recipe_of
from grader.authoring.keys.scaling import measure_scales, scales_passed
from grader.authoring.keys.solution import Solution
from grader.authoring.solutions import Solutions
from grader.checks import course
from grader.checks.accuracy import Accuracy
from grader.checks.assignment import Assignment
from grader.checks.autograd import as_in_a_network
from grader.checks.case import Case, without_weights
from grader.checks.check import Check, Property, Value
from grader.checks.draw import Generator, Inputs, draw_seeded, draw_with_hypothesis
from grader.checks.failure import CallFault
from grader.checks.key import VERSION, Behaviour, FrozenCases, Key, KnownMistake, NotebookKey, Suite
from grader.checks.layout import Sources
from grader.checks.mistake import Mistake
from grader.checks.misuse import blame
from grader.checks.proxy import FunctionProxy, Version
from grader.checks.recording import Recorded, Recording
from grader.checks.signature import KINDS
from grader.checks.source import Code
from grader.checks.task import Task
from grader.decoding import decode_code
from grader.errors import AuthorError, GradeError, GraderFault
from grader.grading.feedback import targets
from grader.grading.feedback.recognition import symptoms_of
from grader.grading.marking.checking import run_check
from grader.grading.marking.screening import constant_in_reference
from grader.grading.marking.verdict import CheckVerdict
from grader.grading.report.formulas import mathml
from grader.grading.wording import in_words
from grader.runner import machine
from grader.runner.launcher import Launcher
from grader.runner.remote import Budget, Logged
from grader.submission.files import is_code
from grader.values import codec, summary
from grader.values.show import brief
from grader.values.special import NotPlain
from grader.values.tensors import FRAMEWORKS

PUBLIC_SEED = "public"
_IMPORTED = re.compile(r"^[ \t]*(?:import|from) +(\w+)", re.MULTILINE)


class KeyMaker:
    """Builds a key, by generating an assignment's cases and running its solutions on them.

    `version` is the version of the key file's format. Pass an older version when adding to an older
    key, or comparing with one.
    """

    def __init__(
        self,
        assignment: Assignment,
        solutions: Solutions,
        launcher: Launcher,
        version: int = VERSION,
    ) -> None:
        self._version = version
        self._assignment = assignment
        self._solutions = solutions
        self._launcher = launcher
        launcher.preload(assignment.preload)

    def public(self) -> Key:
        """Build the public key, which students get with the assignment."""
        suite = self.measured_suite(self.draw(PUBLIC_SEED), demands_atol=True)
        # Private checks are recorded only when a class is graded: too late to ask for an atol, or
        # for an easier threshold.
        private = [one for one in self.private_checks(suite) if isinstance(one, Value | Accuracy)]
        if private:
            maker = self.with_private_checks()
            maker.measured_suite(maker.draw(PUBLIC_SEED, checks=private), demands_atol=True)
        return Key(
            assignment=self._assignment.name,
            recipe=self.recipe(),
            formulas=self._formulas(),
            mistakes=self.mistakes(suite),
            public=self.with_helper_calls(suite, helper_calls.PUBLIC_ROOM),
            withheld=course.withheld(self._assignment, self._solutions.whole) or UNSET,
            versions=self._versions(),
            frameworks=[name for name in self._assignment.preload if name in FRAMEWORKS] or UNSET,
            notebook=self.notebook_key() or UNSET,
        )

    def notebook_key(self) -> NotebookKey | None:
        """Build the public key's part for the notebook tasks, if the assignment has any."""
        if not self._assignment.notebook_tasks:
            return None
        return notebook_keys.public_key(self._assignment, self._solutions, self._launcher)

    def _formulas(self) -> dict[str, tuple[str, str]]:
        """Return each task's formula as LaTeX and as MathML, by the task's name."""
        formulas = {}
        for task in self._assignment.tasks.values():
            if task.formula:
                lines = [mathml(line, block=True) for line in task.formula.splitlines()]
                formulas[task.name] = task.formula, "".join(lines)
        return formulas

    def _versions(self) -> machine.Versions:
        """Look up the versions of the usual libraries, and of any that the author imports."""
        checks = course.files_of(self._assignment)
        solutions = [self._solutions.reference, *self._solutions.alternatives.values()]
        sources = [text for solution in solutions for text in solution.values()]
        sources += [decode_code(name, checks[name]) for name in checks if is_code(name)]
        imported = _IMPORTED.findall("\n".join(sources))
        return machine.versions([*self._assignment.preload, *imported])

    def with_private_checks(self) -> "KeyMaker":
        """Return a maker for the same assignment with its private checks added."""
        return KeyMaker(self._solutions.whole, self._solutions, self._launcher, self._version)

    def private_checks(self, public: Suite) -> list[Check]:
        """List the author's checks that the public suite does not have."""
        return [check for check in self._solutions.whole.checks if check.id not in public]

    def solution(self, source: Sources) -> Solution:
        """Load source code, so that its tasks can be called in a worker."""
        return Solution(self._assignment, source, self._launcher, seeds_each_call=self._version > 1)

    def draw(
        self, seed: str, *, hidden: bool = False, checks: Sequence[Check] = ()
    ) -> dict[str, list[Inputs]]:
        """Generate the cases for `checks`, or for every check, and return them by check id.

        Checks with the same case generator get the same cases, which saves calls of the student's
        function. With `hidden`, property checks and gradient checks get half as many cases.
        """
        drawn: dict[tuple[Generator, int, bool], list[Inputs]] = {}
        inputs = {}
        for check in checks or self._assignment.checks:
            is_property = isinstance(check, Property)
            # Half as many are plenty to tell understanding from a table of the public answers.
            halved = hidden and check.kind in ("property", "gradient")
            count = (check.count + 1) // 2 if halved else check.count
            if (recipe := (check.cases, count, is_property)) not in drawn:
                how = draw_with_hypothesis if is_property else draw_seeded
                with self.authors_code(check):
                    cases = how(check.cases, count, f"{seed}/{check.id}")
                    drawn[recipe] = sorted(map(_as_stored, cases), key=summary.entries)
            inputs[check.id] = drawn[recipe]
        with self.solution(self._solutions.reference) as reference:
            for task, check in self._checks_in(inputs):
                with self.authors_code(check):
                    add = partial(reference.with_weights, task, check=check)
                    inputs[check.id] = list(map(add, inputs[check.id]))
                    inputs[check.id] = as_in_a_network(task.checks, inputs[check.id])
        return inputs

    def recipe(self) -> dict[str, str]:
        """Map each check's id to a hash that identifies how its cases are generated.

        The key stores these hashes, so that a later change to a case generator is noticed.
        """
        digests = {}
        for check in self._assignment.checks:
            with self.authors_code(check):
                digests[check.id] = recipe_of(check, self._version)
                if recipe_of(check, self._version) != digests[check.id]:
                    raise AuthorError("its generator must take every random choice from `draw`")
        return digests

    def suite(self, inputs: dict[str, list[Inputs]]) -> Suite:
        """Run the reference on `inputs`, and return a suite of those cases with its answers.

        `inputs` maps each check's id to the inputs of its cases. Raise GradeError if the reference
        fails a check.
        """
        suite = {}
        with self.solution(self._solutions.reference) as reference, np.errstate(all="ignore"):
            for task in self._assignment.tasks.values():
                checks = [check for check in task.checks if check.id in inputs]
                for check in checks:
                    with self.authors_code(check):
                        suite[check.id] = _freeze(reference, task, check, inputs[check.id])
                if checks and checks == task.checks:
                    with self.authors_code(checks[0]):
                        constant = constant_in_reference(task, reference.proxy(task), suite)
                    suite[checks[0].id].constant = constant or UNSET
        return suite

    def measured_suite(
        self, inputs: dict[str, list[Inputs]], *, demands_atol: bool = False
    ) -> Suite:
        """Build a suite from the cases in `inputs`, with tighter tolerances for tiny answers.

        An answer such as 1e-9 may be a real value, or zero plus rounding error. If it is unclear
        which, and `demands_atol` is true, raise GradeError to ask the author for the check's
        `atol`.
        """
        suite = self.suite(inputs)
        sources = [self._solutions.reference, *self._solutions.alternatives.values()]
        with ExitStack() as stack, np.errstate(all="ignore"):
            solutions = [stack.enter_context(self.solution(source)) for source in sources]
            for task, check in self._checks_in(suite):
                reference, *others = [
                    partial(_steady, solution, task, check) for solution in solutions
                ]
                frozen = suite[check.id]
                with self.authors_code(check):
                    frozen.scales = measure_scales(
                        check, frozen, reference, others, demands_atol=demands_atol
                    )
        return suite

    def suite_like(self, public: Suite, inputs: dict[str, list[Inputs]]) -> Suite:
        """Build a suite from the cases in `inputs`, reusing the tolerances of the suite `public`.

        Those are the tighter tolerances for answers that are very close to zero. One is dropped if
        it would make the reference fail on the new cases.
        """
        suite = self.suite(inputs)
        with self.solution(self._solutions.reference) as solution, np.errstate(all="ignore"):
            for task, check in self._checks_in(suite):
                reference, frozen = partial(_steady, solution, task, check), suite[check.id]
                with self.authors_code(check):
                    scales = public[check.id].scales_in_force
                    frozen.scales = scales_passed(reference, check, frozen, scales)
        return suite

    def with_helper_calls(self, suite: Suite, room: int = helper_calls.SECRET_ROOM) -> Suite:
        """Add the reference's calls to its helpers, with their answers, to `suite`. Return it.

        Stand-ins use these answers later. At most `room` bytes are recorded for each check.
        """
        with self.solution(self._solutions.reference) as reference, np.errstate(all="ignore"):
            helper_calls.record(self._assignment, reference, suite, room)
        return suite

    def _checks_in(self, suite: Container[str]) -> Iterator[tuple[Task, Check]]:
        for task in self._assignment.tasks.values():
            for check in task.checks:
                if check.id in suite:
                    yield task, check

    def mistakes(self, suite: Suite) -> list[KnownMistake]:
        """Run the author's deliberately wrong solutions on a suite, and return records of them.

        Feedback uses the records to recognise the same mistakes in a student's code.
        """
        known = []
        for mistake in self._solutions.mistakes:
            task = self.task_of(mistake, suite)
            sources = mistake.sources(self._solutions.reference)
            seen = [self.behaviour(task, source, [suite])[0] for source in sources]
            words = mistake.name, task.name, mistake.idea, mistake.question
            if mistake.between:
                ends = zip(seen[::2], seen[1::2], strict=True)
                known += [KnownMistake(*words, near, far) for near, far in ends]
            else:
                cases = targets.value_targets(task, suite)
                for source, results in zip(sources, seen, strict=True):
                    # A mistake whose values look right is known by the rules that it breaks.
                    is_seen = targets.margin(results, cases) > 1
                    symptoms = {} if is_seen else symptoms_of(self.verdicts(task, source, suite))
                    known.append(KnownMistake(*words, results, symptoms=symptoms or UNSET))
        return known

    def task_of(self, mistake: Mistake, suite: Suite) -> Task:
        """Return the task under which students are told of a mistake.

        That is the function or method that it names. For a mistake in a class or in a helper, it
        is the first task whose checks catch it.
        """
        assignment, reference = self._assignment, self._solutions.reference
        named = assignment.tasks.get(mistake.function)
        if named and named.signature.owner != named.name:
            return named
        code = Code(reference)
        path, line = mistake.place(code)
        tasks = []
        for function, its in ownership.answerable(assignment, code, loosely=True).items():
            if function.path == path and line in function.lines:
                tasks += its
        tasks = ownership.affected(assignment, [*tasks, named] if named else tasks)
        if not tasks:
            raise GradeError(
                f"{mistake.where}: {mistake.name} is in {mistake.function}, which no task calls."
            )
        source = mistake.sources(reference)[0]
        for task in tasks if len(tasks) > 1 else ():
            if not all(verdict.passed for verdict in self.verdicts(task, source, suite)):
                return task
        return tasks[0]

    def behaviour(self, task: Task, source: Sources, suites: Sequence[Suite]) -> list[Behaviour]:
        """Record what the code in `source` returns for a task, and return one record per suite.

        The function is run only on the cases of checks that compare values with the reference's.
        """
        seen = []
        with self.solution(source) as solution, np.errstate(all="ignore"):
            for suite in suites:
                proxy, cases = solution.proxy(task), targets.value_targets(task, suite)
                seen.append({part: targets.observe(proxy, cases[part]) for part in cases})
        return seen

    def verdicts(self, task: Task, source: Sources, suite: Suite) -> list[CheckVerdict]:
        """Run all of a task's checks on this source, and return their verdicts."""
        verdicts: list[CheckVerdict] = []
        with self.solution(source) as solution, np.errstate(all="ignore"):
            for check in task.checks:
                proxy = solution.proxy(task, check.seconds)
                verdicts.append(run_check(task, check, proxy, suite[check.id], verdicts))
        return verdicts

    @contextmanager
    def authors_code(self, check: Check) -> Iterator[None]:
        """Turn any failure in the block into a GradeError that tells the author where to look."""
        try:
            yield
        except (GradeError, GraderFault):
            raise
        except CallFault as fault:
            if not isinstance(fault.__cause__, AssertionError | None):  # The rule itself broke.
                raise self._cannot_run(check, fault.__cause__) from fault
            raise GradeError(self._reference_fails(check, fault)) from fault
        except Exception as error:
            raise self._cannot_run(check, error) from error

    def _cannot_run(self, check: Check, error: BaseException) -> GradeError:
        """Make the error for a check whose own code raised an exception."""
        roots = self._assignment.folder.parent, self._solutions.folder
        return GradeError(
            f"The check {check.id} cannot run. {blame(error, *roots, otherwise=check.where)}"
        )

    def _reference_fails(self, check: Check, fault: CallFault) -> str:
        """Write the message for a check that the reference fails, with advice if there is any."""
        where, raised = check.where, ""
        if fault.raised:
            cause = fault.raised.root()
            raised = f"{cause.type}: {cause.message}. "
            if cause.frames:
                where = self._solutions.place(*cause.frames[-1])
        advice, reasons = "", fault.reason.chain()
        if fault.reason.code in ("wrong_type", "not_numbers") and "returns" in fault.reason.data:
            advice = f" If the reference is right, change `returns` to say what it gives: {KINDS}."
        if fault.reason.code == "not_finite":
            advice = " If that is meant, as in a mask, declare it as ArrayOf(float, its shape)."
        if any(reason.data.get("all_same") for reason in reasons):
            advice = (
                " Each call gets a copy of the case's generator. For fresh draws, write "
                "[f(case, rng=rng) for rng in case.rng.spawn(200)]"
            )
        said = in_words(fault.reason)
        if fault.case is not None:
            given = without_weights(vars(fault.case))
            inputs = [f"{name} = {brief(value)}" for name, value in given.items()]
            said += f" The case: {'; '.join(inputs)}"
        return f"The reference fails {check.id} ({where}): {raised}{said.strip()}{advice}"


def _freeze(reference: Solution, task: Task, check: Check, inputs: list[Inputs]) -> FrozenCases:
    """Run one check on the reference, and return what the key stores for that check.

    The key stores the cases (`inputs`), the expected answers, and the calls that the check made to
    this task's function and to other tasks' functions.
    """
    recordings: dict[tuple[str, float, str], Recording] = {}
    uses: set[str] = set()
    calls: list[bytes] = []

    def others(name: str, version: Version, budget: Budget) -> FunctionProxy:
        uses.add(name)
        proxy = replace(reference.other(name, version, budget), others=others)
        if version == "as_written":
            return proxy
        return replace(proxy, remote=Recorded(proxy.remote, name, recordings))

    proxy = reference.proxy(task, check.seconds, others)
    expected = _answers(check, replace(proxy, remote=Logged(proxy.remote, calls)), inputs)
    # Run it again as it will be run for a student whose earlier tasks are faulty, to record those.
    if from_reference := {earlier.name: True for earlier in task.signature.after if earlier.parts}:
        for values, answers in zip(inputs, expected, strict=True):
            with suppress(CallFault):
                again = reference.proxy(task, check.seconds, others)
                check.judge(replace(again, from_reference=from_reference), Case(**values), answers)
    return FrozenCases(inputs, expected, list(recordings.values()), calls, sorted(uses))


def _answers(check: Check, reference: FunctionProxy, inputs: list[Inputs]) -> list[list[object]]:
    """Run the reference on each case's inputs, and return the accepted answers for each case.

    Raise CallFault if the reference cannot be run on a case, or does not itself pass the check.
    """
    cases = [Case(**values) for values in inputs]
    expected = []
    for case in cases:
        try:
            expected.append(check.expected(reference, case))
        except CallFault as fault:
            fault.case = case
            raise
    for case, answers in zip(cases, expected, strict=True):
        if failure := check.judge(reference, case, answers):
            unmet = failure.fault or CallFault(failure.reason)
            unmet.case = case
            raise unmet
    return expected


def _steady(solution: Solution, task: Task, check: Check) -> FunctionProxy:
    """Make a proxy for the task's function in `solution`.

    If `check` compares values with the reference's, every call uses the same random seed. The
    results of two calls then differ only because their inputs do.
    """
    return replace(solution.proxy(task, check.seconds), common_seed=isinstance(check, Value))


def _as_stored(inputs: Inputs) -> Inputs:
    """Encode and decode a case's inputs, so that they are as a stored key would give them back."""
    stored = {}
    for name, value in inputs.items():
        try:
            [stored[name]] = codec.decode(codec.encode([value]))
        except NotPlain as error:
            raise AuthorError(f"its generator's {name} holds {error}") from None
    return stored
