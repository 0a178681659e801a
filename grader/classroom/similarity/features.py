"""Reduces a submission to the features by which it is compared with others.

A feature is a hash: of a calculation, a variable's name, a comment, or a function's wrong answers.
Features are stored with a class's results and compared with later terms', so they must not change.
"""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from enum import IntEnum
from functools import cache, partial
from itertools import product

import msgspec
import numpy as np
from numpy.typing import NDArray

from grader.checks.assignment import Assignment
from grader.classroom.similarity.dataflow import (
    OWN_FILE,
    FunctionHasher,
    ValueHash,
    imported_names,
    leaf,
    library_name,
    text_hash,
)
from grader.result import Result
from grader.submission import names
from grader.submission.imports import imported_modules
from grader.submission.locate import Locator
from grader.submission.module import Module
from grader.submission.naming import squashed
from grader.submission.project import Project

MOST_LINES = 1500
_MOST_CHARACTERS = 100_000
_COMMENT = re.compile(r"#(.*)")
_FEWEST_WORDS = 3  # of a comment
_FEATURE = np.dtype([("hash", "<i8"), ("line", "<u2"), ("kind", "u1")])


class FeatureKind(IntEnum):
    CODE = 0
    NAME = 1
    COMMENT = 2
    WRONG_ANSWERS = 3


class Passage(msgspec.Struct, array_like=True):
    """The source code of one function or class."""

    name: str
    where: str  # its file, and its cell in a notebook
    first: int  # the number of its first line
    lines: list[str]


class FeatureSet(msgspec.Struct, array_like=True):
    """The hashes ("features") of one submission's code, which are used to detect copying.

    It also holds the source code that was hashed. The database calls this a "profile".
    """

    packed: bytes
    passages: list[Passage]

    @property
    def features(self) -> NDArray[np.void]:
        """An array with a row for each hashed piece of the work: its hash, line number and kind.

        Lines are numbered as if all the compared text were joined into one file.
        """
        return np.frombuffer(self.packed, _FEATURE)


def feature_set_of(
    assignment: Assignment, project: Project, locator: Locator, result: Result | None = None
) -> FeatureSet:
    """Collect the hashes ("features") by which a submission is compared with others.

    They come only from the graded functions and the definitions that those use. If the grading
    `result` is given, unusual wrong answers become features too.
    """
    collector = _Collector(assignment, project)
    starts = {}
    for task in assignment.graded:
        if definitions := locator.find(task.spellings, task.signature.method, task.name):
            starts[task.name] = collector.read(definitions[0].module, definitions[0].statement)
    variables = [name for task in assignment.notebook_tasks.values() for name in task.names]
    for module, name in product(project.candidates, variables):
        for statement in module.setters.get(name, []):
            collector.read(module, statement)
    while collector.pending:
        collector.read(*collector.pending.pop(0))
    if result:
        for name, behaviour in _unusual_wrong_answers(result):
            if (line := starts.get(name)) is not None:
                feature = hash((text_hash(name), text_hash(behaviour)))
                collector.add(feature, line, FeatureKind.WRONG_ANSWERS)
    packed = np.array(list(collector.features.values()), _FEATURE).tobytes()
    return FeatureSet(packed, collector.passages)


def _unusual_wrong_answers(result: Result) -> Iterator[tuple[str, str]]:
    """Yield (function name, hash of its answers) for each function with unusual wrong answers.

    Wrong answers are unusual if no known mistake or convention explains them. A crash does not
    count, and nor does a failure caused by another function.
    """
    for function in result.functions:
        lead = result.lead_for(function.name)
        if not (function.behaviour and lead and lead.function == function.name and lead.evidence):
            continue
        is_foreseen = lead.mistake or lead.convention or lead.evidence.traceback
        if lead.kind == "value" and lead.evidence.expected and not is_foreseen:
            yield function.name, function.behaviour


class _Collector:
    """Collects the hashes by which a submission's code is compared with other submissions.

    It reads one function or class at a time. Other definitions that this code uses are added to
    `pending`, to be read later.
    """

    def __init__(self, assignment: Assignment, project: Project) -> None:
        self._project = project
        self._with_imported = cache(lambda module: project.with_imported([module]))
        self._task_names: dict[str, str] = {}  # the usual spelling, by each accepted one
        for task in assignment.tasks.values():
            for name in task.spellings:
                self._task_names[squashed(name)] = task.spellings[0]
        self._starts: dict[ast.stmt, int | None] = {}
        self._line_count = self._character_count = 0
        self.pending: list[tuple[Module, ast.stmt]] = []
        self.passages: list[Passage] = []
        self.features: dict[int, tuple[int, int, int]] = {}

    def add(self, feature: int, line: int, kind: FeatureKind) -> None:
        self.features.setdefault(feature, (feature, line, kind))

    def read(self, module: Module, statement: ast.stmt) -> int | None:
        """Add a function or class to the code that is hashed for finding copies.

        Return its first line's number, as if all the code added so far were one file. Return None,
        and add nothing, if the added code would exceed its size limit.
        """
        if statement in self._starts:
            return self._starts[statement]
        lines = module.source.lines[statement.lineno - 1 : statement.end_lineno]
        line_count = self._line_count + len(lines)
        character_count = self._character_count + sum(map(len, lines))
        if lines and line_count <= MOST_LINES and character_count <= _MOST_CHARACTERS:
            self._starts[statement] = self._line_count
            self._add_passage(module, statement, lines)
            self._add_calculations(module, statement, len(lines))
            self._add_comments(lines)
            self._line_count, self._character_count = line_count, character_count
        else:
            self._starts[statement] = None
        return self._starts[statement]

    def _add_passage(self, module: Module, statement: ast.stmt, lines: list[str]) -> None:
        place = module.source.place(statement.lineno)
        name = getattr(statement, "name", None) or min(names.binds(statement), default="")
        name = self._task_names.get(squashed(name), name)
        self.passages.append(Passage(name, str(place).rpartition(", line")[0], place.line, lines))

    def _add_calculations(self, module: Module, statement: ast.stmt, length: int) -> None:
        """Hash the calculations and the variable names in one definition, `statement`.

        The hashes are stored, to be compared with those of other submissions. `length` is the
        number of lines in the definition.
        """
        hasher = FunctionHasher(partial(self._look_up, module))
        members = statement.body if isinstance(statement, ast.ClassDef) else [statement]
        with suppress(RecursionError):
            for member in members:
                if isinstance(member, ast.FunctionDef):
                    hasher.add_function(member)
                elif isinstance(member, ast.Assign):
                    hasher.expression(member.value)

        def position(line: int) -> int:
            return self._line_count + min(max(line - statement.lineno, 0), length - 1)

        for found in hasher.found:
            self.add(found.hash, position(found.line), FeatureKind.CODE)
        for variable, line in hasher.variables.items():
            feature = hash((FeatureKind.NAME.value, text_hash(variable)))
            self.add(feature, position(line), FeatureKind.NAME)

    def _add_comments(self, lines: list[str]) -> None:
        for position, line in enumerate(lines, self._line_count):
            comment = _COMMENT.search(line)
            if comment and len(words := re.findall(r"\w+", comment[1].lower())) >= _FEWEST_WORDS:
                feature = hash((FeatureKind.COMMENT.value, text_hash(" ".join(words))))
                self.add(feature, position, FeatureKind.COMMENT)

    def _look_up(self, module: Module, name: str) -> ValueHash:
        """Return the hashes that represent a use of the global `name`, for detecting copied code.

        If `name` is a function or variable that the student added, the hashes do not depend on its
        spelling, and its definition is queued to be hashed later.
        """
        if task := self._task_names.get(squashed(name.lstrip("."))):
            return leaf(task)
        statement = module.bindings.get(name)
        if isinstance(statement, names.Import):
            if not self._project.is_own_import(module, statement, imported_modules(statement)[0]):
                return imported_names(statement).get(name) or library_name(name)
            if isinstance(statement, ast.Import):
                return OWN_FILE
            name, statement = statement.names[0].name, None
        if statement is None:
            name = name.lstrip(".")
            module, statement = self._in_another_file(module, name)
        if statement is None:  # a built-in, or from a library's star import
            return library_name(name)
        if isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Constant):
            return FunctionHasher(library_name).expression(statement.value)
        self.pending.append((module, statement))
        return leaf("helper")

    def _in_another_file(self, module: Module, name: str) -> tuple[Module, ast.stmt | None]:
        """Find where `name` is defined, in the student's other files that `module` imports.

        Return that file and the defining statement, or `(module, None)` if no such file defines it.
        """
        for other in self._with_imported(module)[1:]:
            if not isinstance(statement := other.bindings.get(name), names.Import | None):
                return other, statement
        return module, None
