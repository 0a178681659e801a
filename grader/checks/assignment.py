"""The marking scheme: an assignment, with its tasks and its questions."""

import inspect
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from grader.checks import imported, layout
from grader.checks.case import Case
from grader.checks.check import Check
from grader.checks.convention import Convention
from grader.checks.imported import Imported
from grader.checks.notebook_task import NotebookTask
from grader.checks.signature import Signature, declare, names
from grader.checks.source import authors_line
from grader.checks.task import LibraryRule, Task, declare_rules
from grader.checks.variable import Reveal, Variable
from grader.errors import AuthorError, GradeError
from grader.runner.protocol import Limits
from grader.submission.naming import split_name, squashed
from grader.values.arrays import RTOL
from grader.values.tensors import JAX

_SECONDS_WITH_JAX = 30  # It compiles each operation afresh for each shape, on the clock.
LEFT_OUT = "RUBRICS_LEFT_OUT"  # In a released checks.py, this names the questions that lost theirs.


@dataclass(frozen=True)
class Question:
    """A written answer or a plot that the assignment asks for, and that a person marks."""

    name: str
    prompt: str  # in Markdown
    points: float
    written_rubric: Mapping[str, float] | None  # if the author gave one
    is_plot: bool
    where: str
    is_rubric_left_out: bool = False

    @property
    def rubric(self) -> Mapping[str, float]:
        """The points for each item of the question's rubric, keyed by the item's text.

        Raises GradeError in the copy of the assignment that students get, which has no rubrics.
        """
        if self.is_rubric_left_out:
            raise GradeError(
                f"This is the students' copy of the assignment, which lacks the rubric of "
                f"{self.name}. Run this in the course's folder, where `grade release` was run."
            )
        return self.written_rubric or {"Right": self.points}


class Assignment:
    """An assignment's tasks, questions and limits.

    Each checks.py makes one, as `Assignment(__file__, title)`.
    """

    def __init__(
        self,
        file: str,
        title: str,
        *,
        limits: Limits | None = None,
        preload: Sequence[str] = (),
        search: bool = True,
    ) -> None:
        self.folder = Path(file).resolve().parent
        self.name = self.folder.name
        self.title = title
        self.limits = limits or Limits()
        self.preload = names(preload, "preload")
        self.search = search  # whether feedback looks for the faulty line
        self.tasks: dict[str, Task] = {}
        self.notebook_tasks: dict[str, NotebookTask] = {}
        self.imports: Imported | None = None  # what `grade import` wrote for students to have
        self.hidden_imports: Imported | None = None  # and the rest, if the private checks are added
        self.testers_files: dict[str, bytes] = {}  # that only the hidden tests may read
        self.waived: tuple[str, ...] = ()
        self.questions: dict[str, Question] = {}
        self.libraries: list[LibraryRule] = []
        self.conventions: list[Convention] = []

    def task(
        self,
        name: str,
        *,
        takes: Sequence[str] | Mapping[str, str],
        optional: Sequence[str] = (),
        returns: Mapping[str, Any] | None = None,
        sets: Mapping[str, Any] | None = None,
        after: Task | Sequence[Task] = (),
        aliases: Sequence[str] = (),
        formula: str = "",
        extra: bool = False,
        given: bool = False,
        stand_in: str | None = None,
        situations: Mapping[str, Callable[[Case], bool]] | None = None,
        edges: Mapping[str, Callable[[Case], bool]] | None = None,
    ) -> Task:
        """Declare a function for students to write, or a method as "Class.method".

        Declare it below any task that it may call. Where two modules have a function of one name,
        put the module first: "kit.base:double", or "kit.nn:Linear.forward".

        `takes` names its parameters, of which a case may omit the `optional` ones. `returns` maps
        each result's name to its shape or type. `sets` does the same for attributes that it sets,
        or arguments that it alters. The tasks in `after` are called first, to prepare each call.

        An `extra` task earns a bonus. A `given` task is supplied in the starter file, and earns
        nothing. `stand_in` names a library function, as "module:function", to replace a faulty
        version. `formula` is LaTeX for feedback. `situations` and `edges` map descriptions to tests
        of a case: feedback uses `situations` to say when the function is right, and failing only
        `edges` costs just those cases' share of a check.
        """
        own_name = split_name(name)[1].rpartition(".")[2]
        class_name = name.removesuffix(f".{own_name}") if "." in split_name(name)[1] else ""
        self._check_name(name, own_name)
        spellings = (own_name, *names(aliases, "aliases"))
        owner = self.tasks.get(class_name)
        if class_name and (own_name == "__init__" or not (owner and owner.signature.owner)):
            raise AuthorError(
                f"declare the class, with what its __init__ takes, above its methods: "
                f'ex.class_task("{class_name}", takes=[…])'
            )
        if not (returns or sets or owner):
            raise AuthorError(
                'returns must map each result\'s name to its shape or type: returns={"J": ()}. '
                "For a class, write ex.class_task(…)"
            )
        if stand_in is not None and (owner or stand_in.count(":") != 1):
            raise AuthorError(
                'stand_in names a library function, as "module:function", for a function'
            )
        signature = declare(
            name,
            takes,
            returns or {},
            sets or {},
            after=_signatures(owner or []) + _signatures(after),
            owner=class_name or None,
            method=spellings if owner else (),
            optional=optional,
        )
        if owner:
            owner.signature.methods[own_name] = signature
        self.tasks[name] = Task(
            signature,
            spellings=owner.spellings if owner else spellings,
            formula=formula,
            extra=extra,
            given=given,
            stand_in=stand_in,
            situations=situations,
            edges=edges,
        )
        return self.tasks[name]

    def class_task(
        self,
        name: str,
        *,
        takes: Sequence[str] | Mapping[str, str] = (),
        optional: Sequence[str] = (),
        sets: Mapping[str, Any] | None = None,
        after: Task | Sequence[Task] = (),
        aliases: Sequence[str] = (),
        formula: str = "",
        extra: bool = False,
    ) -> Task:
        """Declare a class for students to write, and what its `__init__` takes.

        The parameters are as for `task`. The class needs no checks of its own if its methods have
        some.
        """
        own_name = split_name(name)[1]
        self._check_name(name, own_name)
        signature = declare(
            name, takes, {}, sets or {}, after=_signatures(after), owner=name, optional=optional
        )
        spellings = (own_name, *names(aliases, "aliases"))
        self.tasks[name] = Task(signature, spellings=spellings, formula=formula, extra=extra)
        return self.tasks[name]

    def variable(
        self,
        name: str,
        kind: Any,
        *,
        points: float | None = None,
        choices: Sequence[Any] = (),
        columns: Sequence[Any] = (),
        rtol: float = RTOL,
        atol: float | None = None,
        up_to: str | Sequence[str] = (),
        reveal: Reveal = "shape",
    ) -> Variable:
        """Declare a variable for a notebook or a script to set. Declare them in the order asked.

        `kind` is its type or shape, or `object` for a model. It earns `points` if it equals the
        reference's. `choices` lists the answers to choose from, and `columns` a table's columns.

        At home, students learn only whether its type and shape are right. With `reveal="verdict"`
        they learn whether its value is, and with `reveal="value"` what that should be. Either puts
        the value in the public key.
        """
        taken = [*self.tasks, *self.notebook_tasks, *self.questions]
        if not (isinstance(name, str) and name.isidentifier()) or name in taken:
            raise AuthorError(f"{name!r} must be a variable's name, and declared only once")
        variable = Variable(name, kind, choices=choices, columns=columns, reveal=reveal)
        if points is not None:
            variable.compare(points, rtol, atol, up_to)
        self.notebook_tasks[name] = variable
        return variable

    def imported(self, *, waive: Sequence[str] = ()) -> None:
        """Add the tests and questions that `grade import` took from the master notebook.

        `waive` lists the tests that could not be carried over, and that you will do without.
        """
        self.imports, self.waived = imported.read(self.folder), names(waive, "waive")
        where = authors_line()
        for stored in self.imports.tasks:
            if stored.name in self.notebook_tasks:
                raise AuthorError(f"{stored.name} is declared already. Call ex.imported() once")
            task = NotebookTask(stored.name, tuple(stored.names), where)
            imported.add_tests(task, stored, are_hidden=False)
            self.notebook_tasks[task.name] = task
        for asked in self.imports.questions:
            self.questions[asked.name] = Question(
                asked.name, asked.prompt, asked.points, None, asked.is_plot, where
            )
        for limit in ("cell_seconds", "scratch_mb"):
            needed = getattr(self.imports, limit)
            if needed and getattr(self.limits, limit) == getattr(Limits(), limit):
                self.limits = msgspec.structs.replace(self.limits, **{limit: needed})

    def question(
        self,
        name: str,
        text: str,
        *,
        points: float,
        rubric: Mapping[str, float] | None = None,
        plot: bool = False,
    ) -> None:
        """Ask for a written answer, or a plot, which a person marks.

        `grade release` leaves the `rubric` out of what students get.
        """
        question = declare_question(name, text, points, rubric, is_plot=plot)
        if squashed(name) in map(squashed, [*self.questions, *self.tasks, *self.notebook_tasks]):
            raise AuthorError(f"there is already a question or a task called {name}")
        self.questions[name] = question

    def convention(
        self,
        advice: str,
        *,
        argument: Callable[[Any], Any] | None = None,
        result: Callable[..., Any] | None = None,
        pieces: int = 1,
        when: Callable[[Any], Any] | None = None,
        step: str = "",
        judged_by: str = "",
    ) -> None:
        """Declare another form in which students may expect an argument, or return a result.

        A function that is right in that form earns no extra points, but the student is shown
        `advice`.

        Pass either `argument`, a function that converts an argument to the student's form, or
        `result`, a function that converts the student's result to the assignment's form.
        `when(value)` says whether to convert a value. `step` is the argument's conversion as source
        text, with `_` for the argument, such as "_.T"; feedback tries it as a fix to the student's
        code. `judged_by` names the check that decides whether the function is right in the
        student's form. With `pieces=2`, the student has two arguments or results in place of one:
        `argument` then returns two values, and `result` takes two.
        """
        if judged_by and judged_by not in [check.id for check in self.checks]:
            raise AuthorError(f"judged_by must name a check above, and {judged_by!r} is none")
        self.conventions.append(
            Convention(
                advice,
                argument=argument,
                result=result,
                pieces=pieces,
                when=when,
                step=step,
                judged_by=judged_by,
            )
        )

    def forbid(self, *names: str) -> None:
        """Give zero points to any function that calls one of these libraries or functions."""
        self.libraries += declare_rules(names, is_forbidden=True)

    def flag(self, *names: str) -> None:
        """Report to the instructor any student who calls these libraries or functions.

        The student loses no points.
        """
        self.libraries += declare_rules(names, is_forbidden=False)

    def use(self, libraries: Sequence[str]) -> None:
        """Add libraries to those that are preloaded, and allow for the time that JAX takes."""
        self.preload = tuple(dict.fromkeys([*self.preload, *libraries]))
        if JAX in self.preload and self.limits.seconds == Limits().seconds:
            self.limits = msgspec.structs.replace(self.limits, seconds=_SECONDS_WITH_JAX)

    def library_rules(self, task: Task) -> dict[str, LibraryRule]:
        """Return the library rules that apply to a task, keyed by library or function name.

        A rule on the task overrides a rule on its class, which overrides a rule on the assignment.
        """
        owner = self.tasks.get(task.signature.owner or "")
        rules = [*self.libraries, *(owner or task).libraries, *task.libraries]
        return {rule.name: rule for rule in rules}

    @property
    def graded(self) -> list[Task]:
        """The tasks that earn points or a bonus."""
        return [task for task in self.tasks.values() if task.checks and not task.given]

    @property
    def graded_names(self) -> list[str]:
        """The name of every task that has a mark, in the order in which results list them."""
        return list(dict.fromkeys([*(task.name for task in self.graded), *self.notebook_tasks]))

    @property
    def checks(self) -> list[Check]:
        """Every check of every function and class, in the order in which they were declared."""
        return [check for task in self.tasks.values() for check in task.checks]

    @property
    def max_score(self) -> float:
        """The total points of the checks, leaving out those of optional bonus tasks."""
        points = []
        for task in self.graded:
            if not task.extra:
                points += [check.points for check in task.checks]
        for other in self.notebook_tasks.values():
            points += [check.points for check in other.checks]
        return round(sum(points), 6)

    @property
    def every_library_rule(self) -> list[LibraryRule]:
        """The library rules of the assignment and of all of its tasks."""
        rules = list(self.libraries)
        for task in self.tasks.values():
            rules += task.libraries
        return rules

    @property
    def points_by_hand(self) -> float:
        """The total points of the questions, which a person marks."""
        return round(sum(question.points for question in self.questions.values()), 6)

    @property
    def data(self) -> dict[str, bytes]:
        """The contents of the assignment's data files, by their paths beside a student's work.

        Those in data/ keep that folder, as in "data/train.csv". Those in files/ lose theirs.
        """
        found = {}
        for folder in layout.DATA_FOLDERS:
            for path in sorted((self.folder / folder).rglob("*")):
                if path.is_file():
                    inner = path.relative_to(self.folder).as_posix()
                    found[layout.beside_the_work(inner)] = path.read_bytes()
        return found

    @property
    def stub(self) -> Path:
        """The path of the stub's main script. A stub that is a package need not have one."""
        return self.folder / f"{self.name}.py"

    @property
    def answers_file(self) -> str:
        """The name of the file in which students who hand in a script answer the questions."""
        return f"{self.name}-answers.md"

    @property
    def handout(self) -> Path:
        return self.folder / "handout.md"

    def _check_name(self, name: str, own_name: str) -> None:
        if not own_name.isidentifier() or name in self.tasks or name in self.questions:
            raise AuthorError(f"{name!r} must be a function's name, and declared only once")
        module, rest = split_name(name)
        if ":" in name and not all(part.isidentifier() for part in module.split(".")):
            raise AuthorError(f'{name!r} must name its module as it is imported: "kit.base:{rest}"')
        for other in self.tasks:
            if split_name(other)[1] == rest and not (module and ":" in other):
                raise AuthorError(
                    f'two tasks are called {rest}, so each must name its module: "kit.base:{rest}"'
                )


def declare_question(
    name: str, prompt: str, points: float, rubric: Mapping[str, float] | None, *, is_plot: bool
) -> Question:
    """Make a question from what an author wrote. Raises AuthorError if that is not valid."""
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z]\w{0,39}", name, re.ASCII)):
        raise AuthorError(
            f'{name!r} must be a short name of letters, digits and _, such as "why_it_rose"'
        )
    if not (isinstance(prompt, str) and prompt.strip()):
        raise AuthorError("the question's text comes second, after its name")
    if not (_is_number(points) and points > 0):
        raise AuthorError("points must be above 0")
    if rubric is not None:
        _check_rubric(rubric, points)
        rubric = dict(rubric)
    return Question(name, inspect.cleandoc(prompt), points, rubric, is_plot, authors_line())


def _check_rubric(rubric: Mapping[str, float], points: float) -> None:
    is_mapping = isinstance(rubric, Mapping) and all(isinstance(text, str) for text in rubric)
    if not (is_mapping and rubric and all(map(_is_number, rubric.values()))):
        raise AuthorError(
            'rubric must map each item\'s words to its points: rubric={"Names a cause": 3}'
        )
    most = sum(value for value in rubric.values() if value > 0)
    if 0 < most < points - 1e-9:
        raise AuthorError(
            f"the rubric's items add up to {most:g}, so nobody could earn {points:g}. For a rubric "
            "that starts from full marks, give only deductions"
        )


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def _signatures(tasks: Task | Sequence[Task]) -> list[Signature]:
    listed = list(tasks) if isinstance(tasks, list | tuple) else [tasks]
    if not all(isinstance(task, Task) for task in listed):
        raise AuthorError(
            "after takes a task, which is what ex.task(…) returned, or a list of them"
        )
    return [task.signature for task in listed if isinstance(task, Task)]
