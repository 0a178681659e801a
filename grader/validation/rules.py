"""What `grade validate` proves. Each rule yields the problems that it finds."""

import ast
import doctest
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from grader import course, key
from grader.authoring.assignment import Assignment
from grader.authoring.callee import Fault
from grader.authoring.case import Case
from grader.authoring.function import Function
from grader.authoring.mistake import Mistake
from grader.errors import GradeError
from grader.feedback import behaviour
from grader.grading.grader import Grader
from grader.key import Key, Suite
from grader.keymaking.maker import KeyMaker
from grader.keymaking.solution import Solution, as_submission
from grader.report import handout, html
from grader.result import Result
from grader.runner.launcher import Launcher
from grader.solutions import load_solutions
from grader.validation.staleness import differences

WIDE_MARGIN = 5  # tolerances
KEY_RULE = "the key is current"
STUB_RULE = "the stub gets 0"
Rule = Callable[[], Iterator[str]]


class Validation:
    def __init__(self, assignment: Assignment, here: Path, seeds: int) -> None:
        self.assignment = assignment
        self.solutions = load_solutions(assignment, here)
        self._seeds = seeds

    def start(self, launcher: Launcher) -> None:
        """The rules can be listed before this, and run after it."""
        launcher.preload(self.assignment.preload)
        self.launcher = launcher
        self.maker = KeyMaker(self.assignment, self.solutions, launcher)

    def rules(self) -> dict[str, Rule]:
        correct = {"reference": self.solutions.reference}
        correct |= {f"alternative {n}": text for n, text in self.solutions.alternatives.items()}
        mistakes: dict[str, list[Mistake]] = {}
        for mistake in self.solutions.mistakes:
            mistakes.setdefault(f"{mistake.name} in {mistake.function}", []).append(mistake)
        return {
            KEY_RULE: lambda: differences(self.key, self.assignment, self.maker),
            "the stub's signatures match": self._signatures,
            STUB_RULE: self._stub,
            "the handout's values are true": self._handout,
            "the report draws": self._report,
            **{f"{n} gets full marks": partial(self._correct, text) for n, text in correct.items()},
            **{f"{n} is caught and named": partial(self._caught, m) for n, m in mistakes.items()},
        }

    def problems(self, rule: str) -> list[str]:
        try:
            return list(self.rules()[rule]())
        except GradeError as error:
            return [str(error)]

    @cached_property
    def key(self) -> Key:
        return key.read(self.assignment)

    @cached_property
    def _suites(self) -> dict[str, Suite]:
        seeds = [f"validate-{number}" for number in range(1, self._seeds + 1)]
        fresh = {seed: self.maker.suite(self.maker.draw(seed)) for seed in seeds}
        return {"public": self.key.public, **fresh}

    def grade(self, source: str, only: str | None = None, **changes_to_key: Any) -> Result:
        chosen = msgspec.structs.replace(self.key, **changes_to_key)
        grader = Grader(self.assignment, chosen, self.launcher, feedback="brief")
        return grader.grade(as_submission(self.assignment, source), only)

    def marks(self, source: str, only: str) -> Result:
        grader = Grader(self.assignment, self.key, self.launcher, feedback="off")
        return grader.grade(as_submission(self.assignment, source), only)

    def _signatures(self) -> Iterator[str]:
        stub = _signatures(course.read_code(self.assignment.stub))
        reference = _signatures(self.solutions.reference)
        for task in self.assignment.tasks.values():
            wanted = reference.get(task.name, [])
            if list(task.signature.takes) != wanted[: len(task.signature.takes)]:
                yield f"{task.name} takes {wanted} in the reference, but not in checks.py."
            if task.name not in stub:
                yield f"The stub has no {task.name}."
            elif stub[task.name] != wanted:
                yield f"{task.name} takes {stub[task.name]} in the stub, not {wanted}."

    def _stub(self) -> Iterator[str]:
        for check in self.grade(course.read_code(self.assignment.stub)).checks:
            if check.score or check.status == "grader_error":
                yield f"The stub earns {check.score:g} points from {check.id}. {check.message}"

    def _handout(self) -> Iterator[str]:
        handout.page(self.assignment)
        path = self.assignment.handout
        text = course.read_text(path).replace("```", "")
        complaints: list[str] = []
        names: dict[str, Any] = {"np": np}
        try:
            exec(compile(self.solutions.reference, "the reference", "exec"), names)
            examples = doctest.DocTestParser().get_doctest(text, names, path.name, str(path), 0)
        except Exception as error:
            yield f"The handout's examples cannot be run: {error}"
            return
        runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE)
        here = Path.cwd()
        os.chdir(self.assignment.folder)  # where data/ is, as it is for students
        try:
            runner.run(examples, out=complaints.append)
        finally:
            os.chdir(here)
        yield from (complaint.strip("*\n") for complaint in complaints)

    def _report(self) -> Iterator[str]:
        """In grading, a figure or a note that fails is passed over in silence. Here it is not."""
        reference = as_submission(self.assignment, self.solutions.reference)
        with Solution(self.assignment, self.solutions.reference, self.launcher) as solution:
            for task in self.assignment.graded:
                try:
                    for _, picture, check in task.figures:
                        f = Function(solution.callee(task, check.seconds))
                        picture(f, Case(**self.key.public[check.id].inputs[0]))
                    for _, note in task.notes:
                        with suppress(AssertionError, Fault):
                            note(Function(solution.callee(task)))
                except Exception as error:
                    slip = course.blame(error, self.assignment.folder.parent)
                    yield f"A figure or a note on {task.name} fails on the reference. {slip}"
        html.report(Grader(self.assignment, self.key, self.launcher).grade(reference))

    def _correct(self, source: str) -> Iterator[str]:
        for seed, suite in self._suites.items():
            for check in self.grade(source, public=suite, mistakes=[]).checks:
                if check.status != "passed" and not check.cause:
                    yield f"On the {seed} cases it loses {check.id}: {check.message}"

    def _caught(self, mistakes: list[Mistake]) -> Iterator[str]:
        name, task = mistakes[0].name, self.assignment.tasks[mistakes[0].function]
        sources = [s for mistake in mistakes for s in mistake.sources(self.solutions.reference)]
        for number, source in enumerate(sources, 1):
            which = f"Variant {number}" if len(sources) > 1 else "It"
            behaviours = self.maker.behaviour(task, source, list(self._suites.values()))
            for (seed, suite), seen in zip(self._suites.items(), behaviours, strict=True):
                margin = behaviour.margin(seen, behaviour.probes_of(task, suite))
                if margin < WIDE_MARGIN:
                    yield (
                        f"{which} is not caught by a wide margin on the {seed} cases: it is "
                        f"{margin:.2g} tolerances from right, and {WIDE_MARGIN} are needed."
                    )
            if task.stand_in or not task.given:
                result = self.grade(source, None if task.given else task.name)
                named = {check.mistake for check in result.checks} - {None}
                if named != {name}:
                    yield f"{which} is named as {', '.join(sorted(map(str, named))) or 'nothing'}."


def _signatures(source: str) -> dict[str, list[str]]:
    return {
        node.name: [argument.arg for argument in node.args.args]
        for node in ast.parse(source).body
        if isinstance(node, ast.FunctionDef)
    }
