"""Draws the cases, and records what the reference and its mistakes answer."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
from msgspec import UNSET

from grader.authoring.keys import helper_calls
from grader.authoring.keys.freezing import freeze
from grader.authoring.keys.recipe import recipe_of
from grader.authoring.keys.scaling import measure_scales, met_by
from grader.authoring.keys.solution import Solution
from grader.authoring.solutions import Solutions
from grader.checks import course
from grader.checks.assignment import Assignment
from grader.checks.check import Check, Property, Value
from grader.checks.draw import Generator, Inputs, draw_seeded, draw_with_hypothesis
from grader.checks.failure import CallFault
from grader.checks.key import VERSION, Behaviour, Key, KnownMistake, Suite
from grader.checks.misuse import blame
from grader.checks.proxy import FunctionProxy
from grader.checks.signature import KINDS
from grader.checks.task import Task
from grader.decoding import decode_code
from grader.errors import AuthorError, GradeError, GraderFault
from grader.grading.feedback import targets
from grader.grading.feedback.recognition import symptoms_of
from grader.grading.marking.checking import run_check
from grader.grading.marking.screening import constant_in_reference
from grader.grading.marking.verdict import CheckVerdict
from grader.grading.report.handout import mathml
from grader.grading.wording import in_words
from grader.runner import machine
from grader.runner.launcher import Launcher
from grader.submission.files import is_code
from grader.values import codec, summary
from grader.values.show import brief
from grader.values.special import NotPlain

PUBLIC_SEED = "public"
_IMPORTED = re.compile(r"^[ \t]*(?:import|from) +(\w+)", re.MULTILINE)


class KeyMaker:
    def __init__(
        self,
        assignment: Assignment,
        solutions: Solutions,
        launcher: Launcher,
        version: int = VERSION,
    ) -> None:
        """An older `version` is for adding to a key of that format, or comparing with one."""
        self._version = version
        self._assignment = assignment
        self._solutions = solutions
        self._launcher = launcher

    def public(self) -> Key:
        suite = self.measured_suite(self.draw(PUBLIC_SEED), refuses=True)
        whole = self._solutions.whole
        if private := [check for check in whole.checks if check.id not in suite]:
            # These are frozen only when a class is graded, which is too late to ask for an atol.
            maker = KeyMaker(whole, self._solutions, self._launcher, self._version)
            values = [check for check in private if isinstance(check, Value)]
            if values:
                maker.measured_suite(maker.draw(PUBLIC_SEED, checks=values), refuses=True)
        tasks = [task for task in self._assignment.tasks.values() if task.formula]
        return Key(
            assignment=self._assignment.name,
            recipe=self.recipe(),
            formulas={
                task.name: (
                    task.formula,
                    "".join(mathml(line, block=True) for line in task.formula.splitlines()),
                )
                for task in tasks
            },
            mistakes=self.mistakes(suite),
            public=self.with_helper_calls(suite, helper_calls.PUBLIC_ROOM),
            withheld=course.withheld(self._assignment, self._solutions.whole) or UNSET,
            versions=self._versions(),
        )

    def _versions(self) -> machine.Versions:
        """Of the usual libraries, and of any other that the checks or the solutions import."""
        checks = course.files_of(self._assignment)
        sources = [self._solutions.reference, *self._solutions.alternatives.values()]
        sources += [decode_code(name, checks[name]) for name in checks if is_code(name)]
        imported = _IMPORTED.findall("\n".join(sources))
        return machine.versions([*self._assignment.preload, *imported])

    def solution(self, source: str) -> Solution:
        return Solution(self._assignment, source, self._launcher, seeds_each_call=self._version > 1)

    def draw(
        self, seed: str, *, hidden: bool = False, checks: Sequence[Check] = ()
    ) -> dict[str, list[Inputs]]:
        """Checks that share a generator share its cases, so that one call serves them all."""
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
        return inputs

    def recipe(self) -> dict[str, str]:
        """Changes when a generator does, and not when Hypothesis or BLAS does."""
        digests = {}
        for check in self._assignment.checks:
            with self.authors_code(check):
                digests[check.id] = recipe_of(check, self._version)
                if recipe_of(check, self._version) != digests[check.id]:
                    raise AuthorError("its generator must take every random choice from `draw`")
        return digests

    def suite(self, inputs: dict[str, list[Inputs]]) -> Suite:
        """Record the reference's answers to these cases, and see that it passes on them."""
        suite = {}
        with self.solution(self._solutions.reference) as reference, np.errstate(all="ignore"):
            for task in self._assignment.tasks.values():
                checks = [check for check in task.checks if check.id in inputs]
                for check in checks:
                    with self.authors_code(check):
                        suite[check.id] = freeze(reference, task, check, inputs[check.id])
                if checks and checks == task.checks:
                    with self.authors_code(checks[0]):
                        constant = constant_in_reference(task, reference.proxy(task), suite)
                    suite[checks[0].id].constant = constant or UNSET
        return suite

    def measured_suite(self, inputs: dict[str, list[Inputs]], *, refuses: bool = False) -> Suite:
        """Record a suite, with the scales that its own answers need."""
        suite = self.suite(inputs)
        sources = [self._solutions.reference, *self._solutions.alternatives.values()]
        with ExitStack() as stack, np.errstate(all="ignore"):
            solutions = [stack.enter_context(self.solution(source)) for source in sources]
            for task, check in self._checks_in(suite):
                reference, *others = [partial(_steady, one, task, check) for one in solutions]
                frozen = suite[check.id]
                with self.authors_code(check):
                    frozen.scales = measure_scales(
                        check, frozen, reference, others, refuses=refuses
                    )
        return suite

    def suite_like(self, public: Suite, inputs: dict[str, list[Inputs]]) -> Suite:
        """Record a suite with the scales of the public one, so that it is never the stricter."""
        suite = self.suite(inputs)
        with self.solution(self._solutions.reference) as solution, np.errstate(all="ignore"):
            for task, check in self._checks_in(suite):
                reference, frozen = partial(_steady, solution, task, check), suite[check.id]
                with self.authors_code(check):
                    scales = public[check.id].scales_in_force
                    frozen.scales = met_by(reference, check, frozen, scales)
        return suite

    def with_helper_calls(self, suite: Suite, room: int = helper_calls.SECRET_ROOM) -> Suite:
        """Add to a suite what the reference's helpers answer on its cases, and return it."""
        with self.solution(self._solutions.reference) as reference, np.errstate(all="ignore"):
            helper_calls.record(self._assignment, reference, suite, room)
        return suite

    def _checks_in(self, suite: Suite) -> Iterator[tuple[Task, Check]]:
        for task in self._assignment.tasks.values():
            yield from ((task, check) for check in task.checks if check.id in suite)

    def mistakes(self, suite: Suite) -> list[KnownMistake]:
        known = []
        for mistake in self._solutions.mistakes:
            task = self._assignment.tasks[mistake.function]
            sources = mistake.sources(self._solutions.reference)
            seen = [self.behaviour(task, source, [suite])[0] for source in sources]
            words = mistake.name, task.name, mistake.idea, mistake.question
            if mistake.between:
                ends = zip(seen[::2], seen[1::2], strict=True)
                known += [KnownMistake(*words, near, far) for near, far in ends]
            else:
                cases = targets.value_targets(task, suite)
                for source, one in zip(sources, seen, strict=True):
                    is_seen = targets.margin(one, cases) > 1
                    symptoms = {} if is_seen else symptoms_of(self.verdicts(task, source, suite))
                    known.append(KnownMistake(*words, one, symptoms=symptoms or UNSET))
        return known

    def behaviour(self, task: Task, source: str, suites: Sequence[Suite]) -> list[Behaviour]:
        seen = []
        with self.solution(source) as solution, np.errstate(all="ignore"):
            for suite in suites:
                proxy, cases = solution.proxy(task), targets.value_targets(task, suite)
                seen.append({part: targets.observe(proxy, cases[part]) for part in cases})
        return seen

    def verdicts(self, task: Task, source: str, suite: Suite) -> list[CheckVerdict]:
        verdicts: list[CheckVerdict] = []
        with self.solution(source) as solution, np.errstate(all="ignore"):
            for check in task.checks:
                proxy = solution.proxy(task, check.seconds)
                verdicts.append(run_check(task, check, proxy, suite[check.id], verdicts))
        return verdicts

    @contextmanager
    def authors_code(self, check: Check) -> Iterator[None]:
        try:
            yield
        except (GradeError, GraderFault):
            raise
        except CallFault as fault:
            if not isinstance(fault.__cause__, AssertionError | None):  # The rule itself broke.
                raise self._slip(check, fault.__cause__) from fault
            raise GradeError(self._reference_fails(check, fault)) from fault
        except Exception as error:
            raise self._slip(check, error) from error

    def _slip(self, check: Check, error: BaseException) -> GradeError:
        roots = self._assignment.folder.parent, self._solutions.path.parent
        return GradeError(
            f"The check {check.id} cannot run. {blame(error, *roots, otherwise=check.where)}"
        )

    def _reference_fails(self, check: Check, fault: CallFault) -> str:
        where, raised = check.where, ""
        if cause := fault.raised and fault.raised.root():
            raised = f"{cause.type}: {cause.message}. "
            if cause.frames:
                where = self._solutions.place(cause.frames[-1][1])
        advice, reasons = "", fault.reason.chain()
        if fault.reason.code in ("wrong_type", "not_numbers") and "returns" in fault.reason.data:
            advice = f" If the reference is right, change `returns` to say what it gives: {KINDS}."
        if any(reason.data.get("all_same") for reason in reasons):
            advice = (
                " Each call gets a copy of the case's generator. For fresh draws, write "
                "[f(case, rng=rng) for rng in case.rng.spawn(200)]"
            )
        said = in_words(fault.reason)
        if fault.case is not None:
            inputs = [f"{name} = {brief(value)}" for name, value in vars(fault.case).items()]
            said += f" The case: {'; '.join(inputs)}"
        return f"The reference fails {check.id} ({where}): {raised}{said.strip()}{advice}"


def _steady(solution: Solution, task: Task, check: Check) -> FunctionProxy:
    """Give a callee that draws the same random numbers for a value, however it is nudged."""
    return replace(solution.proxy(task, check.seconds), common_seed=isinstance(check, Value))


def _as_stored(inputs: Inputs) -> Inputs:
    stored = {}
    for name, value in inputs.items():
        try:
            [stored[name]] = codec.decode(codec.encode([value]))
        except NotPlain as error:
            raise AuthorError(f"its generator's {name} holds {error}") from None
    return stored
