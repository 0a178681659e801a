"""Compiles a program again, with calls to its worker's hooks around each site.

One compiled program serves every edit, so trying one costs little more than the call itself.
"""

import ast
import marshal
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeVar

from msgspec.structs import replace

from grader.grading.feedback.rewriting.outline import Outline, Site, Statement
from grader.runner.protocol import Hook, Program
from grader.submission.parsing import compile_statement

Node = TypeVar("Node", bound=ast.AST)
_LOAD = ast.Load()


class Change(NamedTuple):
    """Part of an edit to whole statements."""

    where: Literal["before", "instead", "after"]
    statement: ast.stmt
    new: Sequence[ast.stmt]


def watchable(outline: Outline) -> Program:
    return _Watching(outline).program()


def editable(outline: Outline, sites: set[Site], changes: dict[int, Sequence[Change]]) -> Program:
    """An edit is chosen by the number of its site, or by its number in `changes`."""
    return _Editing(outline, sites, changes).program()


class _Counting:
    """Copies the functions, and has each of them and each loop count its work."""

    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._at: dict[str, int] = {}  # the line of whatever is added

    def program(self) -> Program:
        program, holders, modules = self._outline.compiled.program, self._outline.holders, {}
        for path, steps in program.modules.items():
            modules[path] = list(steps)
            for index, step in enumerate(steps):
                if holder := holders.get(id(step)):
                    code = compile_statement(self._rewritten(holder)[0], path)
                    modules[path][index] = replace(step, code=marshal.dumps(code))
        return replace(program, modules=modules, is_a_guess=True)

    def _expression(self, site: Site, copied: ast.expr) -> ast.expr:
        return copied

    def _statement(self, statement: Statement, copied: ast.stmt) -> list[ast.stmt]:
        return [copied]

    def _copy(self, node: Node) -> Node:
        if not node._fields:
            return node
        copied = type(node).__new__(type(node))
        vars(copied).update(vars(node))
        for name in node._fields:
            value = getattr(node, name, None)
            if isinstance(value, ast.AST):
                setattr(copied, name, self._rewritten(value)[0])
            elif isinstance(value, list):
                setattr(copied, name, [new for one in value for new in self._rewritten(one)])
        return copied

    def _rewritten(self, node: Any) -> Sequence[Any]:
        if not isinstance(node, ast.AST):
            return [node]
        copied = self._copy(node)
        if site := self._outline.by_node.get(node):
            self._add_at(site.node)
            return [self._expression(site, copied)]  # type: ignore[arg-type]
        statement = self._outline.statements.get(node)
        return self._counted(statement, copied) if statement else [copied]

    def _counted(self, statement: Statement, copied: Any) -> list[ast.stmt]:
        self._add_at(statement.node)
        if isinstance(copied, ast.For | ast.While | ast.FunctionDef):
            inside = [one for one in statement.function.statements if _loop_of(one) is statement]
            copied.body.insert(0, self._do(Hook.WORK, 1 + sum(len(one.sites) for one in inside)))
        if not (isinstance(copied, ast.While) and statement.sites):
            return self._statement(statement, copied)
        number = statement.sites[-1].number
        copied.body.insert(0, self._do(Hook.TURN, number))
        return [self._do(Hook.LOOP, number), *self._statement(statement, copied)]

    def _add_at(self, node: ast.expr | ast.stmt) -> None:
        self._at = {
            "lineno": node.lineno,
            "end_lineno": node.lineno,
            "col_offset": 0,
            "end_col_offset": 0,
        }

    def _new(self, kind: type[Node], *fields: Any) -> Node:
        return kind(*fields, **self._at)

    def _call(self, hook: str, *arguments: int | ast.expr) -> ast.expr:
        given = [self._new(ast.Constant, one) if isinstance(one, int) else one for one in arguments]
        return self._new(ast.Call, self._new(ast.Name, hook, _LOAD), given, [])

    def _do(self, hook: str, *arguments: int | ast.expr) -> ast.stmt:
        return self._new(ast.Expr, self._call(hook, *arguments))


class _Watching(_Counting):
    def _expression(self, site: Site, copied: ast.expr) -> ast.expr:
        is_returned = site.parent is None and isinstance(site.statement.node, ast.Return)
        return self._call(Hook.MADE if is_returned else Hook.SEEN, site.number, copied)

    def _statement(self, statement: Statement, copied: ast.stmt) -> list[ast.stmt]:
        made = [self._look(Hook.MADE, site) for site in statement.made]
        if isinstance(copied, ast.For | ast.FunctionDef | ast.AsyncFunctionDef):
            copied.body[:0] = made
            return [copied]
        before = [self._look(Hook.SEEN, statement.target)] if statement.target else []
        return [*before, copied, *made]

    def _look(self, hook: str, site: Site) -> ast.stmt:
        """The student's code does not read it here, so it may not be there to read."""
        error = self._new(ast.Name, "Exception", _LOAD)
        ignore = self._new(ast.ExceptHandler, error, None, [self._new(ast.Pass)])
        return self._new(ast.Try, [self._do(hook, site.number, site.node)], [ignore], [], [])


class _Editing(_Counting):
    def __init__(
        self, outline: Outline, sites: set[Site], changes: dict[int, Sequence[Change]]
    ) -> None:
        super().__init__(outline)
        self._sites = sites
        self._changes: dict[ast.stmt, list[tuple[int, Change]]] = defaultdict(list)
        for number, parts in changes.items():
            for change in parts:
                self._changes[change.statement].append((number, change))

    def _expression(self, site: Site, copied: ast.expr) -> ast.expr:
        if site not in self._sites:
            return copied
        return self._new(ast.IfExp, self._is_chosen(site.number), self._call(Hook.EDITED), copied)

    def _statement(self, statement: Statement, copied: ast.stmt) -> list[ast.stmt]:
        parts: dict[str, list[ast.stmt]] = {"before": [], "instead": [copied], "after": []}
        for number, change in self._changes.get(statement.node, ()):
            test, new = self._is_chosen(number), list(change.new) or [self._new(ast.Pass)]
            if change.where == "instead":
                parts["instead"] = [self._new(ast.If, test, new, parts["instead"])]
            else:
                parts[change.where].append(self._new(ast.If, test, new, []))
        return [*parts["before"], *parts["instead"], *parts["after"]]

    def _is_chosen(self, number: int) -> ast.expr:
        chosen = self._new(ast.Name, Hook.CHOSEN, _LOAD)
        return self._new(ast.Compare, self._new(ast.Constant, number), [ast.In()], [chosen])


def _loop_of(statement: Statement) -> Statement | None:
    """The nearest loop or function around it."""
    outer = statement.parent
    while outer and not isinstance(outer.node, ast.For | ast.While | ast.FunctionDef):
        outer = outer.parent
    return outer
