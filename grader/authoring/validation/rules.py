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

from grader.authoring.keys.maker import PUBLIC_SEED, KeyMaker
from grader.authoring.keys.solution import as_submission
from grader.authoring.solutions import load_solutions
from grader.authoring.validation import libraries
from grader.authoring.validation.staleness import differences
from grader.checks import course, key
from grader.checks.assignment import Assignment
from grader.checks.case import Case, copy_of
from grader.checks.failure import CallFault
from grader.checks.function import Function
from grader.checks.key import Key, Suite
from grader.checks.mistake import Mistake
from grader.checks.misuse import blame
from grader.checks.source import definitions
from grader.checks.task import Task
from grader.errors import GradeError
from grader.grading.answers.finding import Finder
from grader.grading.feedback import targets
from grader.grading.grader import Grader
from grader.grading.report import handout, html
from grader.grading.wording import in_words
from grader.result import Result
from grader.runner.launcher import Launcher
from grader.submission.files import Submission
from grader.submission.names import parameters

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

    def rules(self) -> dict[str, Rule]:
        correct = {f"alternative {n}": text for n, text in self.solutions.alternatives.items()}
        mistakes: dict[str, list[Mistake]] = {}
        for mistake in self.solutions.mistakes:
            mistakes.setdefault(f"{mistake.name} in {mistake.function}", []).append(mistake)
        return {
            KEY_RULE: lambda: differences(self.key, self.assignment, self.solutions, self.maker),
            "the stub's signatures match": self._signatures,
            STUB_RULE: self._stub,
            "the handout's values are true": self._handout,
            "the report draws": self._report,
            "reference gets full marks": self._reference,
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

    @property
    def maker(self) -> KeyMaker:
        return KeyMaker(self.assignment, self.solutions, self.launcher, self.key.version)

    @property
    def whole_maker(self) -> KeyMaker:
        """For the assignment with its private checks, which are validated as if public."""
        return KeyMaker(self.solutions.whole, self.solutions, self.launcher, self.key.version)

    @cached_property
    def public(self) -> Suite:
        maker, public = self.whole_maker, self.key.public
        private = [check for check in self.solutions.whole.checks if check.id not in public]
        if not private:
            return public
        return public | maker.measured_suite(maker.draw(PUBLIC_SEED, checks=private))

    @cached_property
    def _suites(self) -> dict[str, Suite]:
        seeds = [f"validate-{number}" for number in range(1, self._seeds + 1)]
        maker = self.whole_maker
        fresh = {seed: maker.suite_like(self.public, maker.draw(seed)) for seed in seeds}
        return {"public": self.public, **fresh}

    def grade(self, source: str, suite: Suite) -> Result:
        chosen = msgspec.structs.replace(self.key, public=suite, mistakes=[])
        grader = Grader(self.solutions.whole, chosen, self.launcher, feedback="brief")
        return grader.grade(as_submission(self.assignment, source))

    def marks(self, source: str, only: str) -> Result:
        chosen = msgspec.structs.replace(self.key, public=self.public)
        grader = Grader(self.solutions.whole, chosen, self.launcher, feedback="off")
        return grader.grade(as_submission(self.assignment, source), only)

    def _signatures(self) -> Iterator[str]:
        stub = _signatures(course.read_code(self.assignment.stub))
        reference = _signatures(self.solutions.reference)
        for task in self.assignment.tasks.values():
            declared, wanted = list(task.signature.parameters), reference.get(task.name)
            if wanted is None and task.signature.owner:
                continue  # It is inherited from a library, or the class is a dataclass.
            positional = declared[: len(declared) - len(task.signature.keywords)]
            if wanted is None or positional != wanted[: len(positional)]:
                yield (
                    f"{task.name} takes {wanted or []} in the reference, but not in checks.py "
                    f"({task.where})."
                )
            if task.name not in stub:
                yield f"The stub has no {task.name}."
            elif stub[task.name] != wanted:
                yield f"{task.name} takes {stub[task.name]} in the stub, not {wanted}."

    def _stub(self) -> Iterator[str]:
        for check in self.grade(course.read_code(self.assignment.stub), self.public).checks:
            if check.score or check.status == "grader_error":
                yield f"The stub earns {check.score:g} points from {check.id}. {check.message}"
        yield from self._answers_given_away()

    def _answers_given_away(self) -> Iterator[str]:
        handed_out = Submission("the stub", (), None, course.files_of(self.assignment))
        for name, answer in Finder(self.assignment).answers(handed_out).items():
            if (answer.text or answer.pictures) and not answer.is_stray:
                yield (
                    f"The stub has an answer to {name}: {answer.text or 'a picture':.60} Leave "
                    "only its label."
                )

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
        with self.maker.solution(self.solutions.reference) as solution:
            for task in self.assignment.graded:
                try:
                    for _, picture, check in task.figures:
                        f = Function(solution.proxy(task, check.seconds))
                        picture(f, copy_of(Case(**self.key.public[check.id].inputs[0])))
                    for _, note in task.notes:
                        with suppress(AssertionError, CallFault):
                            note(Function(solution.proxy(task)))
                except Exception as error:
                    slip = blame(error, self.assignment.folder.parent)
                    yield f"A figure or a note on {task.name} fails on the reference. {slip}"
        html.report(Grader(self.assignment, self.key, self.launcher).grade(reference))

    def _reference(self) -> Iterator[str]:
        yield from libraries.problems(self.assignment)
        yield from self._correct(self.solutions.reference)
        for task in self.assignment.tasks.values():
            if task.stand_in:
                yield from self._stand_in(task)

    def _correct(self, source: str) -> Iterator[str]:
        for seed, suite in self._suites.items():
            for check in self.grade(source, suite).checks:
                if check.status != "passed" and not check.cause:
                    yield f"On the {seed} cases it loses {check.id}: {check.message}"

    def _stand_in(self, task: Task) -> Iterator[str]:
        module, _, function = str(task.stand_in).partition(":")
        source = f"""{self.solutions.reference}
def {task.name}(*arguments):
    import importlib
    return getattr(importlib.import_module({module!r}), {function!r})(*arguments)"""
        verdicts = self.whole_maker.verdicts(task, source, self.public)
        for one in [one for one in verdicts if one.failure][:1]:
            assert one.failure
            why = (
                f"{one.raised.type}: {one.raised.message}."
                if one.raised
                else in_words(one.failure.reason)
            )
            yield (
                f"The stand-in {task.stand_in} ({task.where}) fails {one.check.id}. {why} It must "
                "be a function of an installed library that takes the task's arguments."
            )

    def _caught(self, mistakes: list[Mistake]) -> Iterator[str]:
        name, task = mistakes[0].name, self.assignment.tasks[mistakes[0].function]
        sources = [s for mistake in mistakes for s in mistake.sources(self.solutions.reference)]
        for number, source in enumerate(sources, 1):
            which = f"Variant {number}" if len(sources) > 1 else "It"
            behaviours = self.maker.behaviour(task, source, list(self._suites.values()))
            for (seed, suite), seen in zip(self._suites.items(), behaviours, strict=True):
                margin = targets.margin(seen, targets.value_targets(task, suite))
                if margin <= 1 and self._fails_a_rule(task, source, suite):
                    continue
                if margin < WIDE_MARGIN:
                    yield (
                        f"{which} is not caught by a wide margin on the {seed} cases: it is "
                        f"{margin:.2g} tolerances from right, and {WIDE_MARGIN} are needed."
                    )
            if task.stand_in or not task.given:
                grader = Grader(self.assignment, self.key, self.launcher, feedback="brief")
                work = as_submission(self.assignment, source)
                result = grader.grade(work, None if task.given else task.name)
                named = {check.mistake for check in result.checks} - {None}
                if not named:
                    yield (
                        f"{which} is named as nothing. On some case it must differ from every "
                        "other mistake, and give more than an error or nan."
                    )
                elif named != {name}:
                    yield f"{which} is named as {', '.join(sorted(map(str, named)))}."

    def _fails_a_rule(self, task: Task, source: str, suite: Suite) -> bool:
        return not all(one.passed for one in self.maker.verdicts(task, source, suite))


def _signatures(source: str) -> dict[str, list[str]]:
    return {name: parameters(node) for name, node in definitions(ast.parse(source)).items()}
