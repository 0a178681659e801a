"""Numbers the statements and expressions inside a program's functions."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from grader.result import Place
from grader.submission.compiled import Compiled
from grader.submission.module import Module
from grader.submission.names import Import
from grader.submission.project import Project

_MOST_SITES = 4000
_LONGEST_QUOTATION = 120  # characters
_ADDING = ("append", "extend", "add", "insert", "update")
_OPAQUE = (ast.JoinedStr, ast.Yield, ast.YieldFrom, ast.Await)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class TooLong(Exception):
    pass


@dataclass(eq=False)
class Function:
    """A `def`, a method or a named lambda, with any functions inside it."""

    name: str
    node: ast.stmt
    module: Module
    statements: list["Statement"] = field(default_factory=list)
    parameters: list["Site"] = field(default_factory=list)


@dataclass(eq=False)
class Statement:
    """Of a loop or an `if`, the header alone."""

    node: ast.stmt
    function: Function
    parent: "Statement | None"
    block: list[ast.stmt]  # that it stands in
    sites: list["Site"] = field(default_factory=list)  # its expressions, the innermost first
    made: list["Site"] = field(default_factory=list)  # the variables that it sets or alters
    target: "Site | None" = None  # the `a[i]` of `a[i] = b`, or the `a` of `a += b`

    @property
    def place(self) -> Place:
        return self.function.module.source.place(self.node.lineno)

    @property
    def lines(self) -> list[Place]:
        """Those that hold any of its expressions."""
        numbers = {self.node.lineno, *(line_of(site.node) for site in self.sites)}
        return [self.function.module.source.place(number) for number in sorted(numbers)]


@dataclass(eq=False)
class Site:
    """One expression, or one variable just after a statement has set it."""

    number: int
    node: ast.expr
    statement: Statement
    parent: "Site | None" = None
    children: list["Site"] = field(default_factory=list)

    @cached_property
    def text(self) -> str:
        return ast.unparse(self.node)

    @cached_property
    def place(self) -> Place:
        return self.statement.function.module.source.place(line_of(self.node))

    @property
    def written(self) -> str:
        """As the student typed it, if that was on one line."""
        line = self.statement.function.module.source.place(self.node.lineno).code.encode()
        typed = line[self.node.col_offset : self.node.end_col_offset].decode(errors="ignore")
        is_whole = self.node.lineno == self.node.end_lineno and typed
        return (typed if is_whole else self.text)[:_LONGEST_QUOTATION]


class Outline:
    """Raises TooLong, or RecursionError, for code that would take too long to study."""

    def __init__(self, project: Project, compiled: Compiled) -> None:
        self.compiled = compiled
        self.sites: list[Site] = []
        self.functions: dict[ast.AST, Function] = {}
        self.statements: dict[ast.AST, Statement] = {}
        self.by_node: dict[ast.AST, Site] = {}
        self.holders: dict[int, ast.stmt] = {}  # top-level statements with functions, by step's id
        for path, steps in compiled.program.modules.items():
            module = project.module(path)
            for step in steps:
                if compiled.names[path].isdisjoint(step.binds):
                    continue
                count = len(self.functions)
                self._add_functions(module, module.statement(step))
                if len(self.functions) > count:
                    self.holders[id(step)] = module.statement(step)

    def statement_at(self, path: str, line: int) -> Statement | None:
        """The innermost."""
        found = None
        for statement in self.statements.values():
            is_here = statement.function.module.path == path and statement.sites
            if is_here and statement.node.lineno <= line <= (statement.node.end_lineno or 0):
                found = statement
        return found

    def _add_functions(self, module: Module, node: ast.stmt) -> None:
        if isinstance(node, _FUNCTIONS):
            function = self.functions[node] = Function(node.name, node, module)
            opening = self._add_statement(function, node, None, [node])
            function.parameters = opening.made
        elif isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda):
            function = self.functions[node] = Function(ast.unparse(node.targets[0]), node, module)
            statement = self.statements[node] = Statement(node, function, None, [node])
            function.statements.append(statement)
            self._add_sites(node.value.body, statement, None)
        else:
            for child in ast.iter_child_nodes(node):
                if isinstance(child, ast.stmt):
                    self._add_functions(module, child)

    def _add_statement(
        self, function: Function, node: ast.stmt, parent: Statement | None, block: list[ast.stmt]
    ) -> Statement:
        statement = self.statements[node] = Statement(node, function, parent, block)
        if not isinstance(node, _FUNCTIONS):
            function.statements.append(statement)
            for child in ast.iter_child_nodes(node):
                if isinstance(child, ast.expr) and child is not getattr(node, "annotation", None):
                    self._add_sites(child, statement, None)
            if target := _readable_target(node):
                statement.target = self._site(target, statement)
        statement.made = [self._site(variable, statement) for variable in _made_by(node, function)]
        for inner in blocks_of(node):
            for child in inner:
                if not _is_idle(child):
                    self._add_statement(function, child, statement, inner)
        return statement

    def _add_sites(self, node: ast.AST, statement: Statement, parent: Site | None) -> None:
        if isinstance(node, (*_OPAQUE, ast.arguments)) or _is_a_library(node, statement):
            return
        site = (
            self._site(node, statement) if isinstance(node, ast.expr) and _is_value(node) else None
        )
        if site:
            self.by_node[node], site.parent = site, parent
            if parent:
                parent.children.append(site)
        for child in ast.iter_child_nodes(node):
            if not (isinstance(node, ast.Call) and child is node.func):
                self._add_sites(child, statement, site or parent)
            elif isinstance(child, ast.Attribute):  # What is called is part of the call.
                self._add_sites(child.value, statement, site)
        if site:
            statement.sites.append(site)

    def _site(self, node: ast.expr, statement: Statement) -> Site:
        if len(self.sites) == _MOST_SITES:
            raise TooLong
        self.sites.append(Site(len(self.sites), node, statement))
        return self.sites[-1]


def line_of(node: ast.expr) -> int:
    """In an expression of several lines, the one that holds its operator or its method's name."""
    if isinstance(node, ast.BinOp):
        return node.right.lineno
    if isinstance(node, ast.Call):
        node = node.func
    return node.end_lineno or node.lineno if isinstance(node, ast.Attribute) else node.lineno


def blocks_of(node: ast.stmt) -> list[list[ast.stmt]]:
    parts = [node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())]
    blocks = [getattr(p, name, None) for p in parts for name in ("body", "orelse", "finalbody")]
    return [block for block in blocks if block]


def variable_of(node: ast.expr) -> ast.expr | None:
    """The `a` of `a[i].b`, or the `self.a` of `self.a[i]`."""
    while isinstance(node, ast.Subscript | ast.Attribute | ast.Starred):
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "self":
            return node
        node = node.value
    return node if isinstance(node, ast.Name) else None


def targets_of(node: ast.stmt) -> Iterator[ast.expr]:
    pending = list(node.targets) if isinstance(node, ast.Assign) else []
    if isinstance(node, ast.AugAssign | ast.For) or (
        isinstance(node, ast.AnnAssign) and node.value
    ):
        pending = [node.target]
    for target in pending:
        if isinstance(target, ast.Tuple | ast.List):
            pending += target.elts
        else:
            yield target


def _made_by(node: ast.stmt, function: Function) -> list[ast.expr]:
    if isinstance(node, _FUNCTIONS):
        given = [*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs]
        return [ast.copy_location(ast.Name(one.arg, ast.Load()), one) for one in given]
    variables = [variable_of(target) for target in targets_of(node)]
    match node:
        case ast.Expr(
            ast.Call(ast.Attribute(receiver, method), arguments)
        ):  # a.append(b), or shuffle(a)
            own = {site.text for statement in function.statements for site in statement.made}
            changed = map(
                variable_of, [receiver] if method in _ADDING else [receiver, *arguments[:1]]
            )
            variables = [
                one
                for one in changed
                if one and (ast.unparse(one) in own or "self." in ast.unparse(one))
            ]
    return [_loaded(variable) for variable in variables if variable]


def _readable_target(node: ast.stmt) -> ast.expr | None:
    targets = list(targets_of(node))
    if len(targets) != 1 or any(isinstance(part, ast.Call) for part in ast.walk(targets[0])):
        return None
    is_filled = isinstance(node, ast.AugAssign) or isinstance(targets[0], ast.Subscript)
    return _loaded(targets[0]) if is_filled else None


def _loaded(node: ast.expr) -> ast.expr:
    fields: dict[str, Any] = dict(ast.iter_fields(node)) | {"ctx": ast.Load()}
    return ast.copy_location(type(node)(**fields), node)


def _is_value(node: ast.expr) -> bool:
    """Whether it could stand in brackets by itself."""
    if isinstance(node, ast.Tuple) and any(isinstance(one, ast.Slice) for one in node.elts):
        return False
    is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
    return is_read and not isinstance(node, ast.Slice | ast.Starred | ast.Lambda)


def _is_a_library(node: ast.AST, statement: Statement) -> bool:
    """The `np` of `np.sum`."""
    bindings = statement.function.module.bindings
    return isinstance(node, ast.Name) and isinstance(bindings.get(node.id), ast.Import)


def _is_idle(node: ast.stmt) -> bool:
    is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_text or isinstance(node, Import | ast.Global | ast.Nonlocal | ast.ClassDef)
