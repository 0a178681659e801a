"""Reads the notebook or script that is run whole, and finds where each task's answer ends."""

import ast
from bisect import bisect_right
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from grader.decoding import decode_code
from grader.errors import GradeError
from grader.runner.protocol import Program
from grader.submission import names
from grader.submission.files import Submission
from grader.submission.module import Module
from grader.submission.naming import Names, label
from grader.submission.project import Project
from grader.submission.screen import OUR_CELL
from grader.submission.text import cells_of, notebook_in

TEST_CELL = "# The visible tests of "  # and a task's name: how a copy of nbgrader's cell begins
# Importing one of these is no part of the work.
GRADERS = ("grader.", "otter.", "nbgrader.", "google.colab.")
# Methods that are called for their effect on the object.
_ALTERING = """
    add append clear discard extend fill fit fit_transform insert partial_fit pop remove resize
    reverse set_params setdefault sort update
""".split()  # noqa: SIM905


@dataclass(frozen=True, eq=False)
class Step:
    """One top-level statement. In a script, each is a cell of its own."""

    statement: ast.stmt
    cell: int
    binds: frozenset[str]
    alters: frozenset[str]  # in place
    reads: frozenset[str]

    @property
    def is_a_placeholder(self) -> bool:
        """Whether it is a blank from the stub, such as `x = ...` or a function of `...`."""
        if isinstance(self.statement, ast.FunctionDef):
            return all(map(_does_nothing, self.statement.body))
        value = getattr(self.statement, "value", None)
        return isinstance(value, ast.Constant) and (value.value is ... or value.value is None)

    @property
    def is_blank(self) -> bool:
        """Whether it still has a gap that the stub left, such as `...`, anywhere in it."""
        for inner in names.all_statements([self.statement]):
            value = getattr(inner, "value", None) or getattr(inner, "exc", None)
            value = getattr(value, "func", value)
            is_dots = isinstance(value, ast.Constant) and value.value is ...
            if is_dots or getattr(value, "id", "") == "NotImplementedError":
                return True
        return self.is_a_placeholder

    def sets(self, wanted: Collection[str]) -> bool:
        """Say whether it gives a real value to one of these names, or alters one."""
        return not self.is_a_placeholder and not (self.binds | self.alters).isdisjoint(wanted)


class Notebook:
    """The statements to run, in order. A *position* is the number of steps that have been run."""

    def __init__(self, project: Project, module: Module, submission: Submission) -> None:
        self.module = module
        self.steps: list[Step] = []
        self._check_cells: dict[str, int] = {}  # the position of each task's last one
        self._project = project
        self.is_history = submission.is_history
        skipped, tests, checked = _special_cells(submission, module)
        graders = {"grade", "hand_in", "grader"}  # unless the student has another use for one
        pending = sorted(checked)
        for index, statement in enumerate(module.statements):
            file, cell, _ = module.source.origins[statement.lineno - 1]
            is_own = file == module.path and cell is not None
            number = cell if cell is not None and is_own else -1 - index
            while pending and is_own and pending[0][0] < number:
                self._check_cells[pending.pop(0)[1]] = len(self.steps)
            is_declaration = isinstance(statement, names.Import | names.Declaration)
            if number in skipped or (number in tests and not is_declaration):
                continue
            step = _step(module, statement, number)
            if _is_for_grading(step, graders):
                graders |= step.binds
                self._check_cells |= dict.fromkeys(_tasks_checked(statement), len(self.steps))
            else:
                graders -= step.binds
                self.steps.append(step)
        self._check_cells |= {task: len(self.steps) for _, task in pending}
        self.read_names = frozenset().union(*(step.reads for step in self.steps))
        self._cell_ends = [i for i in range(1, len(self.steps) + 1) if self.starts_a_cell(i)]

    def program(self) -> Program:
        """Return the program that prepares a worker for the steps, with the modules they import."""
        path, imports = self.module.path, self._project.imports_from(self.module)
        modules = {}
        for other, module in imports.files.items():
            as_script = other in imports.run_by_magic
            modules[other] = [] if other == path else module.compile_all(as_script=as_script)
        table = imports.table(modules)
        return Program(path, "", modules, table, [], script=path, title=path, is_run_in_steps=True)

    def starts_a_cell(self, position: int) -> bool:
        """Say whether a position lies between two cells, or at either end."""
        if not 0 < position < len(self.steps):
            return True
        return self.steps[position - 1].cell != self.steps[position].cell

    def end_of_cell(self, index: int) -> int:
        """Return the position at which the cell that holds this step has been run."""
        return self._cell_ends[bisect_right(self._cell_ends, index)]

    def setters(self, wanted: Collection[str]) -> list[int]:
        """List the indexes of the steps that set or alter any of these names."""
        return [index for index, step in enumerate(self.steps) if step.sets(wanted)]

    def has_a_check_cell(self, task: str) -> bool:
        """Say whether any cell checks this task."""
        return label(task) in self._check_cells

    def end_of_first_answer(self, own: Collection[str]) -> int | None:
        """Return the position by which each of these names that is ever set has been set once."""
        firsts = [found[0] for name in own if (found := self.setters([name]))]
        return self.end_of_cell(max(firsts)) if firsts else None

    def end_of_answer(self, task: str, own: Collection[str], later: Collection[str]) -> int:
        """Return the position at which a task is graded.

        That is its check cell. If there is none below the answer, it is where the work on a later
        task begins, or else the end. The answer sets the names `own`, and later ones set `later`.
        """
        firsts = [found[0] for name in own if (found := self.setters([name]))]
        checked_at = self._check_cells.get(label(task))
        if checked_at is not None and not (firsts and checked_at <= min(firsts)):
            return checked_at
        start = self.end_of_first_answer(own)
        if start is None:
            return len(self.steps)
        # An earlier answer may use a name that a later one happens to use too.
        used = set().union(
            *(step.binds for step in self.steps[:start] if not step.is_a_placeholder)
        )
        for index in self.setters(set(later) - used):
            if index >= start:
                end = self.end_of_cell(index)
                begin = max(i for i in range(index + 1) if self.starts_a_cell(i))
                if not any(step.sets(own) for step in self.steps[begin:end]):
                    return begin
        return len(self.steps)


def choose(project: Project, submission: Submission, known: Names) -> Notebook:
    """Return the file that holds the work: the one that sets the most of the names asked for.

    Raise GradeError if two different files have an equal claim, or if none can be read.
    """
    notebooks = [Notebook(project, module, submission) for module in project.candidates]
    if not notebooks:
        raise next(iter(project.unreadable.values()))

    def rank(notebook: Notebook) -> tuple[int, ...]:
        path, steps = notebook.module.path, notebook.steps
        have = set().union(*(step.binds for step in steps if not step.is_blank))
        return (
            not known.has_other_number(path),
            len(have.intersection(known.variables)),
            known.is_assignment(path),
            -sum(step.is_blank for step in steps),
            path.lower().endswith(".ipynb"),
        )

    best = max(notebooks, key=rank)
    if project.unreadable and not rank(best)[1]:
        raise next(iter(project.unreadable.values()))
    for other in notebooks:
        if rank(other) == rank(best) and rank(best)[1] and _code(other) != _code(best):
            raise GradeError(
                f"{best.module.path} and {other.module.path} both hold the work, and they differ. "
                "Keep only the one to be graded."
            )
    return best


def _code(notebook: Notebook) -> list[str]:
    return [line.rstrip() for line in notebook.module.source.lines if line.strip()]


def _step(module: Module, statement: ast.stmt, cell: int) -> Step:
    binds: set[str] = set()
    alters: set[str] = set()
    reads: set[str] = set()
    for inner in names.leaves([statement]):
        binds |= names.binds(inner)
        reads |= module.uses(inner).names
        if not _only_shows(inner):
            alters |= names.builds(inner, module.effects)
    return Step(statement, cell, frozenset(binds), frozenset(alters), frozenset(reads))


def _does_nothing(statement: ast.stmt) -> bool:
    """Say whether a statement is a docstring, `...`, `pass` or `raise NotImplementedError`."""
    if isinstance(statement, ast.Raise):
        return "NotImplementedError" in names.variables_in(statement)
    is_a_constant = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_a_constant or isinstance(statement, ast.Pass)


def _only_shows(statement: ast.stmt) -> bool:
    """Say whether a statement is a call such as `df.head()`, which leaves its object alone."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(attr=method), _, keywords)):
            return method not in _ALTERING and all(one.arg != "inplace" for one in keywords)
    return False


def _is_for_grading(step: Step, graders: Collection[str]) -> bool:
    """Say whether a step only imports or calls an autograder, or mounts Colab's Drive."""
    statement = step.statement
    if isinstance(statement, names.Import):
        module = getattr(statement, "module", None) or statement.names[0].name
        return f"{module}.".startswith(GRADERS)
    value = getattr(statement, "value", None)
    match value:
        case ast.Call(function, [ast.Constant(str())], [ast.keyword("only")]):
            if names.last_name(function) == "grade":  # even if that is also a student's variable
                return True
    return isinstance(value, ast.Call) and names.base_name(value.func) in graders


def _tasks_checked(statement: ast.stmt) -> list[str]:
    """List the tasks that a statement checks: `grade("hw", only="q")`, or Otter's `check`."""
    named: Sequence[ast.expr] = []
    match getattr(statement, "value", None):
        case ast.Call(ast.Attribute(attr="check"), [first, *_]):
            named = [first]
        case ast.Call(function, _, [ast.keyword("only", only)]) if (
            names.last_name(function) == "grade"
        ):
            named = getattr(only, "elts", [only])
    return [label(str(node.value)) for node in named if isinstance(node, ast.Constant)]


def _special_cells(
    submission: Submission, module: Module
) -> tuple[set[int], set[int], list[tuple[int, str]]]:
    """Return the cells to skip, those that are copies of tests, and `(cell, task)` for each check.

    Otter and nbgrader mark such cells in their metadata, so their own releases can be graded too.
    """
    skipped, tests, checked = set(), set(), []
    cells = []
    with suppress(GradeError, KeyError):  # It is a script.
        text = decode_code(module.path, submission.read(module.path))
        cells = cells_of(notebook_in(module.path, text))
    for cell in cells:
        role, otter = (_dict(cell.metadata.get(tool)) for tool in ("nbgrader", "otter"))
        first = cell.source.lstrip().partition("\n")[0].strip()
        tags = cell.metadata.get("tags")
        is_ignored = otter.get("ignore") or (isinstance(tags, list) and "otter_ignore" in tags)
        if first.startswith(OUR_CELL) or is_ignored:
            skipped.add(cell.number)
        elif first.startswith(TEST_CELL):
            checked.append((cell.number, label(first.removeprefix(TEST_CELL))))
            tests.add(cell.number)
        elif role.get("grade") and not role.get("solution") and cell.kind == "code":
            checked.append((cell.number, label(str(role.get("grade_id")))))
            tests.add(cell.number)
        if isinstance(listed := otter.get("tests"), list):
            checked += [(cell.number, label(str(name))) for name in listed]
    return skipped, tests, checked


def _dict(value: object) -> dict[str, object]:
    return value if isinstance(value, dict) else {}
