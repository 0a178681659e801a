"""Makes copies of a student's program that can be traced, or run with one edit.

A copy calls its worker's hooks around each site. One copy serves every edit, so trying an edit
costs little more than the call itself.
"""

import ast
import copy
import marshal
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeVar

from msgspec.structs import replace

from grader.grading.feedback.outline import WRITTEN_AS, Outline, Site, SourceStatement
from grader.runner.protocol import Hook, Program
from grader.submission.names import blocks
from grader.submission.parsing import compile_statement

Node = TypeVar("Node", bound=ast.AST)
_LOAD = ast.Load()
_REPEATED = (ast.For, ast.While, ast.FunctionDef)  # Their bodies may run any number of times.


class StatementChange(NamedTuple):
    """New statements that go before, after or instead of one of the student's."""

    where: Literal["before", "instead", "after"]
    statement: ast.stmt
    new: Sequence[ast.stmt]


Changes = dict[int, Sequence[StatementChange]]  # by the number of the edit that they make up


def traceable(outline: Outline) -> Program:
    """Compile a copy of the student's program with added code to record each expression's value."""
    return _TracingRewriter(outline).program()


def editable(outline: Outline, sites: set[Site], changes: Changes) -> Program:
    """Compile a copy of a student's program in which any of some trial fixes can be switched on.

    `sites` are the expressions that a fix may replace. `changes` holds the fixes that alter whole
    statements. Each expression and each change has a number, by which it is chosen at run time.
    """
    return _EditingRewriter(outline, sites, changes).program()


def with_edits(
    outline: Outline, expressions: Mapping[Site, ast.expr], changes: Sequence[StatementChange]
) -> Outline:
    """Return the outline of a copy of the program in which some edits have been made for good.

    The edits replace each site in `expressions`, and make the `changes` to whole statements. New
    code takes the position of the student's code beside it, so no line is numbered differently.
    """
    keeper = _KeepingRewriter(outline, expressions, changes)
    edited = {key: keeper.copied(holder) for key, holder in outline.holders.items()}
    return Outline(outline.project, outline.compiled, edited)


class _Rewriter:
    """Copies a program, and inserts counters in its functions and loops to measure work done."""

    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._position: dict[str, int] = {}  # of whatever is added

    def program(self) -> Program:
        program, modules = self._outline.compiled.program, {}
        for path, top_level in program.modules.items():
            modules[path] = list(top_level)
            for index, statement in enumerate(top_level):
                if holder := self._outline.holders.get(id(statement)):
                    code = compile_statement(self._rewritten(holder)[0], path)
                    modules[path][index] = replace(statement, code=marshal.dumps(code))
        return replace(program, modules=modules, is_a_guess=True)

    def _expression(self, site: Site, copied: ast.expr) -> ast.expr:
        """Return `copied` unchanged. Subclasses override this to add code around an expression.

        `copied` is a copy of the student's expression, and `site` describes the original.
        """
        return copied

    def _statement(self, statement: SourceStatement, copied: ast.stmt) -> list[ast.stmt]:
        """Return the statements that replace `statement` in the rewritten program.

        By default that is just its copy, `copied`. Subclasses add statements around it.
        """
        return [copied]

    def _rewritten(self, node: Any) -> Sequence[Any]:
        """Return a copy of a syntax node, with added code that counts the work done as it runs.

        The copy is returned in a list, since one statement may become several.
        """
        if not isinstance(node, ast.AST):
            return [node]
        copied = self._copy(node)
        if site := self._outline.by_node.get(node):
            self._move_to(site.node)
            return [self._expression(site, copied)]  # type: ignore[arg-type]
        statement = self._outline.statements.get(node)
        return self._counted(statement, copied) if statement else [copied]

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
                items: list[Any] = []
                for item in value:
                    items += self._rewritten(item)
                setattr(copied, name, items)
        return copied

    def _counted(self, statement: SourceStatement, copied: Any) -> list[ast.stmt]:
        """Add counting calls to a statement, so that code which never ends can be stopped.

        `copied` is a copy of the statement's syntax tree, and the statements that replace it are
        returned. The body of a loop or a function gains a call that counts the steps run. A `while`
        loop also has its iterations counted.
        """
        self._move_to(statement.node)
        if isinstance(copied, _REPEATED):
            work = 1
            for inner in statement.function.statements:
                if _repeater_of(inner) is statement:
                    work += len(inner.sites)
            copied.body.insert(0, self._call_statement(Hook.WORK, work))
        if not (isinstance(copied, ast.While) and statement.sites):
            return self._statement(statement, copied)
        number = statement.sites[-1].number
        copied.body.insert(0, self._call_statement(Hook.TURN, number))
        return [self._call_statement(Hook.LOOP, number), *self._statement(statement, copied)]

    def _move_to(self, node: ast.expr | ast.stmt) -> None:
        """Use `node`'s line number for all the syntax nodes that are created from now on."""
        self._position = {
            "lineno": node.lineno,
            "end_lineno": node.lineno,
            "col_offset": 0,
            "end_col_offset": 0,
        }

    def _new(self, kind: type[Node], *fields: Any) -> Node:
        return kind(*fields, **self._position)

    def _call(self, hook: str, *arguments: int | ast.expr) -> ast.expr:
        given = []
        for argument in arguments:
            given.append(self._new(ast.Constant, argument) if type(argument) is int else argument)
        return self._new(ast.Call, self._new(ast.Name, hook, _LOAD), given, [])

    def _call_statement(self, hook: str, *arguments: int | ast.expr) -> ast.stmt:
        return self._new(ast.Expr, self._call(hook, *arguments))


class _TracingRewriter(_Rewriter):
    def _expression(self, site: Site, copied: ast.expr) -> ast.expr:
        is_returned = site.parent is None and isinstance(site.statement.node, ast.Return)
        return self._call(Hook.MADE if is_returned else Hook.SEEN, site.number, copied)

    def _statement(self, statement: SourceStatement, copied: ast.stmt) -> list[ast.stmt]:
        made = [self._report(Hook.MADE, site) for site in statement.made]
        if isinstance(copied, ast.For | ast.FunctionDef | ast.AsyncFunctionDef):
            copied.body[:0] = made
            return [copied]
        read = statement.target or statement.passing
        before = [self._report(Hook.SEEN, read)] if read else []
        return [*before, copied, *made]

    def _report(self, hook: str, site: Site) -> ast.stmt:
        """Build a statement that passes a variable's value to the tracing function named `hook`.

        The statement is wrapped in `try`, since the variable may not be set when it runs.
        """
        error = self._new(ast.Name, "Exception", _LOAD)
        ignore = self._new(ast.ExceptHandler, error, None, [self._new(ast.Pass)])
        report = self._call_statement(hook, site.number, site.node)
        return self._new(ast.Try, [report], [ignore], [], [])


class _EditingRewriter(_Rewriter):
    def __init__(self, outline: Outline, sites: set[Site], changes: Changes) -> None:
        super().__init__(outline)
        self._sites = sites
        self._changes: dict[ast.stmt, list[tuple[int, StatementChange]]] = defaultdict(list)
        for number, parts in changes.items():
            for change in parts:
                self._changes[change.statement].append((number, change))

    def _expression(self, site: Site, copied: ast.expr) -> ast.expr:
        if site not in self._sites:
            return copied
        edited = self._call(Hook.EDITED, site.number)
        return self._new(ast.IfExp, self._is_chosen(site.number), edited, copied)

    def _statement(self, statement: SourceStatement, copied: ast.stmt) -> list[ast.stmt]:
        parts: dict[str, list[ast.stmt]] = {"before": [], "instead": [copied], "after": []}
        for number, change in self._changes.get(statement.node, ()):
            new: list[ast.stmt] = []
            for node in change.new:  # A loop that is moved must still count its turns.
                new += _Rewriter(self._outline)._rewritten(node) if blocks(node) else [node]
            test, new = self._is_chosen(number), new or [self._new(ast.Pass)]
            if change.where == "instead":
                parts["instead"] = [self._new(ast.If, test, new, parts["instead"])]
            else:
                parts[change.where].append(self._new(ast.If, test, new, []))
        return [*parts["before"], *parts["instead"], *parts["after"]]

    def _is_chosen(self, number: int) -> ast.expr:
        """Build the expression that tests, at run time, whether change `number` is switched on.

        Many possible corrections are compiled into the student's code at once, and each is switched
        on by its number.
        """
        chosen = self._new(ast.Name, Hook.CHOSEN, _LOAD)
        return self._new(ast.Compare, self._new(ast.Constant, number), [ast.In()], [chosen])


class _KeepingRewriter(_Rewriter):
    """Copies a program with some edits in it, and adds no hooks."""

    def __init__(
        self,
        outline: Outline,
        expressions: Mapping[Site, ast.expr],
        changes: Sequence[StatementChange],
    ) -> None:
        super().__init__(outline)
        self._expressions = expressions
        self._changes = changes

    def copied(self, holder: ast.stmt) -> ast.stmt:
        """Return a copy of a top-level statement, with whatever the edit changes in it."""
        copied: ast.stmt = self._rewritten(holder)[0]
        return copied

    def _copy(self, node: Node) -> Node:
        copied = super()._copy(node)
        if copied is not node:
            vars(copied).setdefault(WRITTEN_AS, node)
        return copied

    def _expression(self, site: Site, copied: ast.expr) -> ast.expr:
        if site not in self._expressions:
            return copied
        return _in_place_of(site.node, copy.deepcopy(self._expressions[site]))

    def _counted(self, statement: SourceStatement, copied: Any) -> list[ast.stmt]:
        parts: dict[str, list[ast.stmt]] = {"before": [], "instead": [copied], "after": []}
        for change in self._changes:
            if change.statement is statement.node:
                parts[change.where] = [self._placed(node, statement) for node in change.new]
        kept = [*parts["before"], *parts["instead"], *parts["after"]]
        return kept or [_in_place_of(statement.node, ast.Pass())]

    def _placed(self, node: ast.stmt, beside: SourceStatement) -> ast.stmt:
        if node in self._outline.statements:  # It is the student's own, and keeps its lines.
            return self._copy(node)
        return _in_place_of(beside.node, copy.deepcopy(node))


def _in_place_of(old: ast.AST, new: Node) -> Node:
    """Give every node of `new` the position of `old`, and the student's code there as its text."""
    for node in ast.walk(new):
        if node._attributes:
            ast.copy_location(node, old)
            setattr(node, WRITTEN_AS, getattr(old, WRITTEN_AS, old))
    return new


def _repeater_of(statement: SourceStatement) -> SourceStatement | None:
    """Return the nearest loop or function around a statement."""
    for outer in statement.ancestors:
        if isinstance(outer.node, _REPEATED):
            return outer
    return None
