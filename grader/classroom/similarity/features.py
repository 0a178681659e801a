"""All that one submission is compared by. It is made once, and kept with the results."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from enum import IntEnum
from functools import cache, partial

import msgspec
import numpy as np
from numpy.typing import NDArray

from grader.checks.assignment import Assignment
from grader.classroom.similarity.dataflow import (
    OWN_FILE,
    FunctionReader,
    Shape,
    imported,
    leaf,
    library,
    word,
)
from grader.result import Result
from grader.submission import names
from grader.submission.locate import Locator
from grader.submission.module import Module
from grader.submission.naming import squashed
from grader.submission.project import Project, first_part, imported_modules

MOST_LINES = 1500
_MOST_CHARACTERS = 100_000
_COMMENT = re.compile(r"#(.*)")
_FEWEST_WORDS = 3  # of a comment
_FEATURE = np.dtype([("hash", "<i8"), ("line", "<u2"), ("kind", "u1")])


class Kind(IntEnum):
    CODE = 0
    NAME = 1
    COMMENT = 2
    WRONG_ANSWERS = 3


class Passage(msgspec.Struct, array_like=True):
    """A function or a class, as it is written."""

    name: str
    where: str
    first: int  # the number of its first line
    lines: list[str]


class FeatureSet(msgspec.Struct, array_like=True):
    packed: bytes  # A feature's line counts through all of the passages.
    passages: list[Passage]

    @property
    def features(self) -> NDArray[np.void]:
        return np.frombuffer(self.packed, _FEATURE)


def feature_set_of(
    assignment: Assignment, project: Project, locator: Locator, result: Result | None = None
) -> FeatureSet:
    """Of the graded functions and what they use. The rest of a script is anybody's guess."""
    reader = _Reader(assignment, project)
    starts = {}
    for task in assignment.graded:
        for definition in locator.find(task.spellings, task.signature.method)[:1]:
            starts[task.name] = reader.read(definition.module, definition.statement)
    while reader.pending:
        reader.read(*reader.pending.pop(0))
    for name, behaviour in _unusual_wrong_answers(result) if result else ():
        if (line := starts.get(name)) is not None:
            reader.add(hash((word(name), word(behaviour))), line, Kind.WRONG_ANSWERS)
    return FeatureSet(np.array(list(reader.features.values()), _FEATURE).tobytes(), reader.passages)


def _unusual_wrong_answers(result: Result) -> Iterator[tuple[str, str]]:
    """Not a mistake that the author foresaw, a crash, or what follows from another fault."""
    for function in result.functions:
        lead = result.lead_for(function.name)
        if not (function.behaviour and lead and lead.function == function.name and lead.evidence):
            continue
        is_foreseen = lead.mistake or lead.convention or lead.evidence.traceback
        if lead.kind == "value" and lead.evidence.expected and not is_foreseen:
            yield function.name, function.behaviour


class _Reader:
    def __init__(self, assignment: Assignment, project: Project) -> None:
        self._project = project
        self._with_imported = cache(lambda module: project.with_imported([module]))
        self._tasks = {
            squashed(name): task.spellings[0]
            for task in assignment.tasks.values()
            for name in task.spellings
        }
        self._starts: dict[ast.stmt, int | None] = {}
        self._count = self._characters = 0
        self.pending: list[tuple[Module, ast.stmt]] = []
        self.passages: list[Passage] = []
        self.features: dict[int, tuple[int, int, int]] = {}

    def add(self, feature: int, line: int, kind: Kind) -> None:
        self.features.setdefault(feature, (feature, line, kind))

    def read(self, module: Module, statement: ast.stmt) -> int | None:
        """Returns where its lines start, unless there is no room for them."""
        if statement not in self._starts:
            lines = module.source.lines[statement.lineno - 1 : statement.end_lineno]
            size = self._characters + sum(map(len, lines))
            fits = self._count + len(lines) <= MOST_LINES and size <= _MOST_CHARACTERS
            self._starts[statement] = self._count if fits and lines else None
            if fits and lines:
                self._add_passage(module, statement, lines)
                self._count, self._characters = self._count + len(lines), size
        return self._starts[statement]

    def _add_passage(self, module: Module, statement: ast.stmt, lines: list[str]) -> None:
        place, start = module.source.place(statement.lineno), self._count
        name = getattr(statement, "name", None) or min(names.binds(statement), default="")
        where = str(place).rpartition(", line")[0]
        self.passages.append(
            Passage(self._tasks.get(squashed(name), name), where, place.line, lines)
        )
        reader = FunctionReader(partial(self._outside, module))
        with suppress(RecursionError):
            for part in statement.body if isinstance(statement, ast.ClassDef) else [statement]:
                if isinstance(part, ast.FunctionDef):
                    reader.function(part)
                elif isinstance(part, ast.Assign):
                    reader.expression(part.value)

        def at(line: int) -> int:
            return start + min(max(line - statement.lineno, 0), len(lines) - 1)

        for found in reader.found:
            self.add(found.hash, at(found.line), Kind.CODE)
        for variable, line in reader.variables.items():
            self.add(hash((Kind.NAME.value, word(variable))), at(line), Kind.NAME)
        for index, line_text in enumerate(lines):
            comment = _COMMENT.search(line_text)
            if comment and len(words := re.findall(r"\w+", comment[1].lower())) >= _FEWEST_WORDS:
                self.add(
                    hash((Kind.COMMENT.value, word(" ".join(words)))), start + index, Kind.COMMENT
                )

    def _outside(self, module: Module, name: str) -> Shape:
        if task := self._tasks.get(squashed(name.lstrip("."))):
            return leaf(task)
        statement = module.bindings.get(name)
        if isinstance(statement, names.Import):
            source = first_part(imported_modules(statement)[0])[0]
            if not self._project.resolve(module.path, source):
                return imported(statement).get(name) or library(name)
            if isinstance(statement, ast.Import):
                return OWN_FILE
            name, statement = statement.names[0].name, None
        if statement is None:
            name = name.lstrip(".")
            module, statement = self._in_another_file(module, name)
        if statement is None:  # a built-in, or from a library's star import
            return library(name)
        if isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Constant):
            return FunctionReader(library).expression(statement.value)
        self.pending.append((module, statement))
        return leaf("helper")

    def _in_another_file(self, module: Module, name: str) -> tuple[Module, ast.stmt | None]:
        for other in self._with_imported(module)[1:]:
            if not isinstance(statement := other.bindings.get(name), names.Import | None):
                return other, statement
        return module, None
