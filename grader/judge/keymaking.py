"""Builds keys, by running the reference and its mistakes in workers like any submission."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

import numpy as np

from grader import course
from grader.authoring.assignment import Assignment
from grader.authoring.checks import Check, Property, smallest_first
from grader.authoring.draw import Generator, Inputs, draw_seeded, draw_with_hypothesis
from grader.authoring.formula import mathml
from grader.authoring.function import Case, Fault, Function
from grader.authoring.show import show
from grader.authoring.task import Task
from grader.errors import GradeError, GraderFault
from grader.judge import behaviour
from grader.judge.session import Session
from grader.judge.transport import recording, scripting
from grader.key import Behaviour, Borrowed, Examples, Key, KnownMistake, Suite
from grader.solutions import Solutions
from grader.submission.files import Submission, from_memory
from grader.worker import wire
from grader.worker.launcher import Launcher

PUBLIC_SEED = "public"


def as_submission(assignment: Assignment, source: str) -> Submission:
    return from_memory(assignment.stub.name, {assignment.stub.name: source.encode()})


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
                    drawn[recipe] = smallest_first(wire.decode(wire.encode(cases)))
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
        reference = as_submission(self._assignment, self._solutions.reference)
        with Session(self._assignment, reference, self._launcher) as session:
            for task in self._assignment.tasks.values():
                if not session.locator.find(task.spellings):
                    raise GradeError(f"The reference has no function {task.name}.")
            borrowed: list[Borrowed] = []

            @cache
            def colleague(name: str, as_written: bool) -> Function:
                if as_written:
                    return session.function(self._assignment.tasks[name], colleague)
                plain = colleague(name, True)
                return replace(plain, _transport=recording(plain._transport, name, borrowed))

            suite = {}
            for task in self._assignment.tasks.values():
                for check in task.checks:
                    session.worker.allow(check.seconds)
                    borrowed.clear()
                    f, calls = colleague(task.name, True), list[bytes]()
                    f = replace(f, _transport=scripting(f._transport, calls))
                    with self._authors_code(check):
                        expected = _answers(check, f, inputs[check.id])
                    distinct = list({(b.function, b.checksum): b for b in borrowed}.values())
                    suite[check.id] = Examples(inputs[check.id], expected, distinct, calls)
        return suite

    def mistakes(self, suite: Suite) -> list[KnownMistake]:
        known = []
        for mistake in self._solutions.mistakes:
            task = self._assignment.tasks[mistake.function]
            seen = [
                self.behaviour(task, s, [suite])[0]
                for s in mistake.sources(self._solutions.reference)
            ]
            ends = (
                zip(seen[::2], seen[1::2], strict=True)
                if mistake.between
                else ((b, None) for b in seen)
            )
            known += [
                KnownMistake(mistake.name, task.name, mistake.idea, mistake.question, *pair)
                for pair in ends
            ]
        return known

    def behaviour(self, task: Task, source: str, suites: Sequence[Suite]) -> list[Behaviour]:
        submission = as_submission(self._assignment, source)
        seen = []
        with (
            Session(self._assignment, submission, self._launcher) as session,
            np.errstate(all="ignore"),
        ):
            f = session.function(task)
            for suite in suites:
                session.worker.allow(None)
                probes = behaviour.probes_of(task, suite)
                seen.append({part: behaviour.observe(f, some) for part, some in probes.items()})
        return seen

    @contextmanager
    def _authors_code(self, check: Check) -> Iterator[None]:
        try:
            yield
        except (GradeError, GraderFault):
            raise
        except Fault as fault:
            cause = fault.raised and (fault.raised.because or fault.raised)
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
            digest.update(wire.encode([name, rounded]))
    return digest.hexdigest()[:16]


def _described(case: Case) -> str:
    return "; ".join(f"{name} = {show(value)}" for name, value in vars(case).items())


def _answers(check: Check, reference: Function, inputs: list[Inputs]) -> list[list[object]]:
    cases = [Case(**one) for one in inputs]
    expected = []
    for case in cases:
        try:
            expected.append(check.expected(reference, case))
        except Fault as fault:
            raise replace(fault, message=f"{fault.message} The case: {_described(case)}") from None
    if failure := check.judge(reference, cases, expected):
        raise failure.fault or Fault(f"{failure.message} The case: {_described(failure.case)}")
    return expected
