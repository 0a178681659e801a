"""Draws the cases, and records what the reference and its mistakes answer."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from grader import course
from grader.authoring.assignment import Assignment
from grader.authoring.callee import Callee, Fault, Version
from grader.authoring.case import Case
from grader.authoring.checks import Check, Property
from grader.authoring.draw import Generator, Inputs, complexity, draw_seeded, draw_with_hypothesis
from grader.authoring.formula import mathml
from grader.authoring.task import Task
from grader.errors import GradeError, GraderFault
from grader.feedback import behaviour
from grader.key import Behaviour, FrozenCases, Key, KnownMistake, Suite
from grader.keymaking.solution import Solution
from grader.runner.launcher import Launcher
from grader.runner.replay import Recorded, Recording
from grader.runner.request import Budget
from grader.runner.wrappers import Noted
from grader.solutions import Solutions
from grader.values import codec
from grader.values.show import show

PUBLIC_SEED = "public"


class KeyMaker:
    def __init__(self, assignment: Assignment, solutions: Solutions, launcher: Launcher) -> None:
        self._assignment = assignment
        self._solutions = solutions
        self._launcher = launcher

    def public(self) -> Key:
        suite = self.suite(self.draw(PUBLIC_SEED))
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
            public=suite,
        )

    def draw(self, seed: str, *, hidden: bool = False) -> dict[str, list[Inputs]]:
        """Checks that share a generator share its cases, so that one call serves them all."""
        drawn: dict[tuple[Generator, int, bool], list[Inputs]] = {}
        inputs = {}
        for check in self._assignment.checks:
            is_property = isinstance(check, Property)
            # Half as many are plenty to tell understanding from a table of the public answers.
            halved = hidden and check.kind in ("property", "gradient")
            count = (check.count + 1) // 2 if halved else check.count
            if (recipe := (check.cases, count, is_property)) not in drawn:
                how = draw_with_hypothesis if is_property else draw_seeded
                with self._authors_code(check):
                    cases = how(check.cases, count, f"{seed}/{check.id}")
                    drawn[recipe] = sorted(codec.decode(codec.encode(cases)), key=_size)
            inputs[check.id] = drawn[recipe]
        return inputs

    def recipe(self) -> dict[str, str]:
        """Changes when a generator does, and not when Hypothesis or BLAS does."""
        digests = {}
        for check in self._assignment.checks:
            with self._authors_code(check):
                digests[check.id] = _recipe(check)
                if _recipe(check) != digests[check.id]:
                    raise ValueError("its generator must take every random choice from `draw`")
        return digests

    def suite(self, inputs: dict[str, list[Inputs]]) -> Suite:
        """Record the reference's answers to these cases, and see that it passes on them."""
        suite = {}
        with Solution(self._assignment, self._solutions.reference, self._launcher) as reference:
            for task in self._assignment.tasks.values():
                for check in task.checks:
                    with self._authors_code(check):
                        suite[check.id] = _freeze(reference, task, check, inputs[check.id])
        return suite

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
                known += [KnownMistake(*words, one) for one in seen]
        return known

    def behaviour(self, task: Task, source: str, suites: Sequence[Suite]) -> list[Behaviour]:
        seen = []
        solution = Solution(self._assignment, source, self._launcher)
        with solution, np.errstate(all="ignore"):
            for suite in suites:
                callee, probes = solution.callee(task), behaviour.probes_of(task, suite)
                seen.append({part: behaviour.observe(callee, probes[part]) for part in probes})
        return seen

    @contextmanager
    def _authors_code(self, check: Check) -> Iterator[None]:
        try:
            yield
        except (GradeError, GraderFault):
            raise
        except Fault as fault:
            cause = fault.raised and fault.raised.root()
            raised = f"{cause.type}: {cause.message}." if cause else ""
            raise GradeError(f"The reference fails {check.id}: {raised}{fault.message}") from fault
        except Exception as error:
            slip = course.blame(error, self._assignment.folder.parent)
            raise GradeError(f"The check {check.id} cannot run. {slip}") from error


def _recipe(check: Check) -> str:
    digest = hashlib.sha256(f"{check.kind} {check.count}".encode())
    for inputs in draw_seeded(check.cases, 2 * check.count, "recipe"):
        for name, value in inputs.items():
            rounded = (
                value if isinstance(value, str) else np.round(np.multiply(value, 1.0), 5) + 0.0
            )
            digest.update(codec.encode([name, rounded]))
    return digest.hexdigest()[:16]


def _size(inputs: Inputs) -> int:
    return complexity(inputs)[0]


def _freeze(reference: Solution, task: Task, check: Check, inputs: list[Inputs]) -> FrozenCases:
    recordings: dict[tuple[str, float, str], Recording] = {}
    uses, calls = set(), list[bytes]()

    def others(name: str, version: Version, budget: Budget) -> Callee:
        uses.add(name)
        callee = replace(reference.other(name, version, budget), others=others)
        if version == "as_written":
            return callee
        return replace(callee, remote=Recorded(callee.remote, name, recordings))

    callee = reference.callee(task, check.seconds, others)
    expected = _answers(check, replace(callee, remote=Noted(callee.remote, calls)), inputs)
    return FrozenCases(inputs, expected, list(recordings.values()), calls, sorted(uses))


def _described(case: Case) -> str:
    return "; ".join(f"{name} = {show(value)}" for name, value in vars(case).items())


def _answers(check: Check, reference: Callee, inputs: list[Inputs]) -> list[list[object]]:
    cases = [Case(**one) for one in inputs]
    expected = []
    for case in cases:
        try:
            expected.append(check.expected(reference, case))
        except Fault as fault:
            raise replace(fault, message=f"{fault.message} The case: {_described(case)}") from None
    for case, answers in zip(cases, expected, strict=True):
        if failure := check.judge(reference, case, answers):
            raise failure.fault or Fault(f"{failure.message} The case: {_described(failure.case)}")
    return expected
