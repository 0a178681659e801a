"""Decides where each name in a test comes from: the student's work, or the course's own code.

Imports, and helper functions that are handed out whole, are the course's. The tester makes those
itself, so that a student who replaces one gains nothing.
"""

import ast
import copy
import re
from collections.abc import Iterable

from grader.authoring.importing.found import Found, FoundTest
from grader.authoring.stubs import solution_markers
from grader.authoring.stubs.master import Cell
from grader.runner.notebook_protocol import TestCode
from grader.submission import names
from grader.submission.module import Module
from grader.submission.source import read_cell

_QUOTED_NAME = re.compile(r"""["'](__main__\.)?([A-Za-z_]\w*)["']""")


class Bindings:
    """Follows a master notebook from the top, and keeps track of what has set each global."""

    def __init__(self, found: Found) -> None:
        self._cells = found.cells
        self._done = 0
        self._given: dict[str, str] = {}
        self._to_import: set[str] = set()
        self._students: set[str] = set()
        self._star_imports: list[str] = []
        self._answers: set[str] = set()  # set by solutions, since the last task
        self._read_in_functions: set[str] = set()
        self._read_outside_tests: set[str] = set()
        for cell in found.cells:
            module = _module(cell, cell.text)
            for statement in names.leaves(module.statements):
                read = module.uses(statement).names
                self._read_outside_tests |= read
                if isinstance(statement, names.Declaration):
                    self._read_in_functions |= read

    def code_of(self, test: FoundTest) -> TestCode:
        """Return a test's code, with the source of each name. Call this for each test in order."""
        for cell in self._cells[self._done : test.after]:
            self._follow(cell)
        self._done = test.after
        used = self._reached_from(test.source)
        given = {name: self._given[name] for name in sorted(used & self._given.keys())}
        set_here = _set_by(test.source) if test.form == "cell" else set()
        hidden = set()
        if test.is_hidden:
            hidden = _set_by(_hidden_part(test))
        return TestCode(
            test.form,
            test.source,
            test.output,
            students=sorted(used & self._students),
            given=given,
            star_imports=list(self._star_imports),
            to_import=sorted(self._to_import.intersection(given)),
            shared=sorted(set_here & self._read_in_functions - self._given.keys()),
            left=sorted(set_here - (hidden - self._read_outside_tests)),
        )

    def end_task(self, tests: Iterable[FoundTest]) -> list[str]:
        """Return the names that a task's answer sets and its tests use, and move past the task."""
        used: set[str] = set()
        for test in tests:
            used |= self._reached_from(test.source)
            if test.form == "cell":
                self._students -= _set_by(test.source) - self._read_in_functions
                for statement in _statements(test.source):
                    self._note_import(statement, is_given=True)
        answers, self._answers = self._answers & used, self._answers - used
        return sorted(answers)

    def _follow(self, cell: Cell) -> None:
        """Note what a cell of the reference sets, and whether students get that code too."""
        reference = _module(cell, cell.text)
        stub = "" if cell.is_answer else solution_markers.for_students(cell.text, cell.place)
        handed_out = {ast.dump(one) for one in names.leaves(_module(cell, stub).statements)}
        is_for_students = cell.block or cell.role.get("solution") or stub != cell.text
        for statement in names.leaves(reference.statements):
            is_given = ast.dump(statement) in handed_out
            if self._note_import(statement, is_given=is_given):
                continue
            if is_given and not is_for_students and _is_a_plain_function(statement, reference):
                assert isinstance(statement, ast.FunctionDef)
                self._students.discard(statement.name)
                self._given[statement.name] = ast.unparse(statement)
                continue
            bound = names.binds(statement)
            self._students |= bound
            for name in bound:
                self._given.pop(name, None)
            if is_for_students:
                self._answers |= bound | (names.builds(statement) & self._students)

    def _note_import(self, statement: ast.stmt, *, is_given: bool) -> bool:
        """Record the names that an import binds. Say whether the statement is one."""
        if not isinstance(statement, names.Import):
            return False
        for alias in statement.names:
            single = copy.copy(statement)
            single.names = [alias]
            text, name = ast.unparse(single), names.bound_by_import(alias)
            if name == "*":
                self._star_imports.append(text)
                continue
            is_new = name not in self._given
            earlier = self._given.get(name, "") if "." in alias.name and not alias.asname else ""
            self._given[name] = f"{earlier}\n{text}".strip()
            self._students.discard(name)
            if is_given:
                self._to_import.discard(name)
            elif is_new:
                self._to_import.add(name)
        return True

    def _reached_from(self, source: str) -> set[str]:
        """Return the names that a test mentions, and those in the helpers that it mentions."""
        found = {name for _, name in _QUOTED_NAME.findall(source) if name in self._students}
        pending = [source]
        while pending:
            tree = ast.parse(pending.pop())
            parameters = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
            new = (names.variables_in(tree) | parameters) - found
            found |= new
            pending += [self._given[name] for name in new if name in self._given]
        return found


def _module(cell: Cell, text: str) -> Module:
    """Parse a code cell as a student's is parsed. A test, or any other cell, gives nothing."""
    is_code = cell.kind == "code" and not cell.tests
    return Module(read_cell(text if is_code else ""))


def _is_a_plain_function(statement: ast.stmt, module: Module) -> bool:
    """Say whether a statement defines a function that leaves the notebook's globals alone."""
    if not isinstance(statement, ast.FunctionDef) or statement.decorator_list:
        return False
    is_global = any(isinstance(node, ast.Global) for node in ast.walk(statement))
    changed = [name for name in names.effects_of(statement).names if module.is_data(name)]
    return not (is_global or changed)


def _statements(source: str) -> list[ast.stmt]:
    return list(names.leaves(ast.parse(source).body))


def _set_by(source: str) -> set[str]:
    """Return the globals that a test cell assigns, deletes or mocks."""
    found = {name for is_mocked, name in _QUOTED_NAME.findall(source) if is_mocked}
    try:
        statements = _statements(source)
    except SyntaxError:  # A hidden part may begin inside a block.
        return set(re.findall(r"\w+", source))
    for statement in statements:
        if isinstance(statement, ast.Delete):
            found |= {target.id for target in statement.targets if isinstance(target, ast.Name)}
        elif not isinstance(statement, names.Import | names.Declaration):
            found |= names.binds(statement)
    return found


def _hidden_part(test: FoundTest) -> str:
    visible = set(test.visible.source.split("\n")) if test.visible else set()
    return "\n".join(line for line in test.source.split("\n") if line not in visible)
