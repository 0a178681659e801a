"""Numbers the statements and expressions inside a program's functions."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from grader.result import Place
from grader.runner.protocol import Hook
from grader.submission import names
from grader.submission.compiled import Compiled
from grader.submission.module import Module
from grader.submission.project import Project

LOOPS = (ast.For, ast.While)
WRITTEN_AS = "written_as"  # the attribute of a copied syntax node that holds the student's own
_MOST_SITES = 4000
_LONGEST_QUOTATION = 120  # characters
_ADDING = ("append", "extend", "add", "insert", "update")
_NOT_ENTERED = (ast.JoinedStr, ast.Yield, ast.YieldFrom, ast.Await, ast.arguments)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class TooLong(Exception):
    """Raised when a student's program has too many expressions for feedback to analyse."""


@dataclass(eq=False)
class SourceFunction:
    """A student's `def`, method or named lambda, with any functions inside it."""

    name: str
    node: ast.stmt
    module: Module
    statements: list["SourceStatement"] = field(default_factory=list)
    parameters: list["Site"] = field(default_factory=list)

    @property
    def returns(self) -> list["SourceStatement"]:
        """Its own `return` statements, and not those of the functions inside it."""
        found = []
        for statement in self.statements:
            depth = sum(isinstance(outer.node, _FUNCTIONS) for outer in statement.ancestors)
            if isinstance(statement.node, ast.Return) and depth == 1:
                found.append(statement)
        return found

    @cached_property
    def is_a_generator(self) -> bool:
        """Whether it has a `yield`."""
        return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in ast.walk(self.node))

    def place(self, line: int) -> Place:
        """Return the `Place` for a line number in this function's file."""
        return self.module.source.place(line)


@dataclass(eq=False)
class SourceStatement:
    """One statement in a student's function. For a loop or an `if`, it is the header alone."""

    node: ast.stmt
    function: SourceFunction
    parent: "SourceStatement | None"
    block: list[ast.stmt]  # that it stands in
    sites: list["Site"] = field(default_factory=list)  # its expressions, the innermost first
    made: list["Site"] = field(default_factory=list)  # the variables that it sets or alters
    target: "Site | None" = None  # the `a[i]` of `a[i] = b`, or the `a` of `a += b`
    passing: "Site | None" = None  # of a bare `return`, so that a trace shows that it ran

    @property
    def place(self) -> Place:
        """The line on which the statement begins."""
        return self.function.place(self.node.lineno)

    @property
    def lines(self) -> list[Place]:
        """The statement's first line, and any later lines that hold one of its expressions."""
        numbers = {self.node.lineno, *(_line_of(site.node) for site in self.sites)}
        return [self.function.place(number) for number in sorted(numbers)]

    @property
    def ancestors(self) -> list["SourceStatement"]:
        """The statements that enclose this one, the innermost first."""
        return [self.parent, *self.parent.ancestors] if self.parent else []

    @property
    def loop(self) -> "SourceStatement | None":
        """The nearest loop around this statement, within its own function."""
        for outer in self.ancestors:
            if isinstance(outer.node, LOOPS):
                return outer
            if isinstance(outer.node, _FUNCTIONS):
                break
        return None

    @property
    def rest_of_block(self) -> list[ast.stmt]:
        """The statements that follow this one in its block, apart from docstrings and imports."""
        following = self.block[self.block.index(self.node) + 1 :]
        return [node for node in following if not _is_idle(node)]

    @property
    def last_inside(self) -> "SourceStatement":
        """The last statement in this one's blocks, or else this one itself."""
        inside = [other for other in self.function.statements if self in other.ancestors]
        return inside[-1] if inside else self


@dataclass(eq=False)
class Site:
    """A point in the student's code whose value can be traced.

    It is either an expression, or a variable just after a statement has assigned to it.
    """

    number: int
    node: ast.expr
    statement: SourceStatement
    parent: "Site | None" = None
    children: list["Site"] = field(default_factory=list)

    @cached_property
    def text(self) -> str:
        """The expression's source code, as `ast.unparse` writes it."""
        return ast.unparse(self.node)

    @cached_property
    def place(self) -> Place:
        """The line of the student's code that holds this expression.

        If the expression spans several lines, this is the line with its operator or method name.
        """
        return self.statement.function.place(_line_of(self.node))

    @property
    def written(self) -> str:
        """The expression's source code as the student typed it, shortened if it is long.

        An expression that spans several lines is regenerated from its syntax tree instead. No
        part of an edit is ever in this text.
        """
        line = self.statement.function.place(self.node.lineno).code.encode()
        typed = line[self.node.col_offset : self.node.end_col_offset].decode(errors="ignore")
        if self.node.lineno != self.node.end_lineno or not typed:
            typed = ast.unparse(getattr(self.node, WRITTEN_AS, self.node))
        return typed[:_LONGEST_QUOTATION]

    @property
    def column(self) -> int | None:
        """Where the `written` text starts in the line `place`, or None if it is not there."""
        code = self.place.code
        column = len(code.encode()[: self.node.col_offset].decode(errors="ignore"))
        return column if code.startswith(self.written, column) else None

    def walk(self) -> list["Site"]:
        """List this expression and all those nested in it, each before its subexpressions."""
        found = [self]
        for child in self.children:
            found += child.walk()
        return found


class Outline:
    """An index of the functions, statements and expressions in a student's program.

    `edited` holds changed copies of top-level statements, to take the place of the student's. It
    has the keys of `holders`. The constructor raises TooLong or RecursionError if the code is too
    big or too deep to analyse.
    """

    def __init__(
        self, project: Project, compiled: Compiled, edited: Mapping[int, ast.stmt] | None = None
    ) -> None:
        self.project = project
        self.compiled = compiled
        self.sites: list[Site] = []
        self.functions: list[SourceFunction] = []
        self.statements: dict[ast.AST, SourceStatement] = {}
        self.by_node: dict[ast.AST, Site] = {}
        # The top-level statements that hold functions, by the id of each one's compiled form.
        self.holders: dict[int, ast.stmt] = {}
        for path, top_level in compiled.program.modules.items():
            module = project.module(path)
            for statement in top_level:
                if compiled.names[path].isdisjoint(statement.binds):
                    continue
                count = len(self.functions)
                holder = (edited or {}).get(id(statement)) or module.statement(statement)
                self._add_functions(module, holder)
                if len(self.functions) > count:
                    self.holders[id(statement)] = holder

    def function(self, node: ast.stmt) -> SourceFunction | None:
        """Return the function that the student defined at `node`, even if it has been edited."""
        for function in self.functions:
            if getattr(function.node, WRITTEN_AS, function.node) is node:
                return function
        return None

    def statement_at(self, path: str, line: int) -> SourceStatement | None:
        """Return the innermost statement that covers a line of a file."""
        found = None
        for statement in self.statements.values():
            is_here = statement.function.module.path == path and statement.sites
            if is_here and statement.node.lineno <= line <= (statement.node.end_lineno or 0):
                found = statement
        return found

    def _add_functions(self, module: Module, node: ast.stmt) -> None:
        if isinstance(node, _FUNCTIONS):
            function = SourceFunction(node.name, node, module)
            self.functions.append(function)
            header = self._add_statement(function, node, None, [node])
            function.parameters = header.made
        elif isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda):
            name = ast.unparse(node.targets[0])
            function = SourceFunction(name, node, module)
            self.functions.append(function)
            statement = self.statements[node] = SourceStatement(node, function, None, [node])
            function.statements.append(statement)
            self._add_sites(node.value.body, statement, None)
        else:
            for child in ast.iter_child_nodes(node):
                if isinstance(child, ast.stmt):
                    self._add_functions(module, child)

    def _add_statement(
        self,
        function: SourceFunction,
        node: ast.stmt,
        parent: SourceStatement | None,
        block: list[ast.stmt],
    ) -> SourceStatement:
        statement = self.statements[node] = SourceStatement(node, function, parent, block)
        if not isinstance(node, _FUNCTIONS):
            function.statements.append(statement)
            for child in ast.iter_child_nodes(node):
                if isinstance(child, ast.expr) and child is not getattr(node, "annotation", None):
                    self._add_sites(child, statement, None)
            if target := _readable_target(node):
                statement.target = self._new_site(target, statement)
            if isinstance(node, ast.Return) and node.value is None:
                statement.passing = self._new_site(
                    ast.copy_location(ast.Constant(None), node), statement
                )
        statement.made = [self._new_site(made, statement) for made in _made_by(node, function)]
        for inner in names.blocks(node):
            for child in inner:
                if not _is_idle(child):
                    self._add_statement(function, child, statement, inner)
        return statement

    def _add_sites(self, node: ast.AST, statement: SourceStatement, parent: Site | None) -> None:
        if isinstance(node, _NOT_ENTERED) or _is_a_library(node, statement):
            return
        site = None
        if isinstance(node, ast.expr) and _is_value(node):
            site = self.by_node[node] = self._new_site(node, statement)
            site.parent = parent
            if parent:
                parent.children.append(site)
        for child in ast.iter_child_nodes(node):
            if not (isinstance(node, ast.Call) and child is node.func):
                self._add_sites(child, statement, site or parent)
            elif isinstance(child, ast.Attribute):  # What is called is part of the call.
                self._add_sites(child.value, statement, site)
            elif isinstance(child, ast.Call | ast.Subscript):  # as in `layers[i](x)`
                self._add_sites(child, statement, site)
        if site:
            statement.sites.append(site)

    def _new_site(self, node: ast.expr, statement: SourceStatement) -> Site:
        if len(self.sites) == _MOST_SITES:
            raise TooLong
        self.sites.append(Site(len(self.sites), node, statement))
        return self.sites[-1]


def assigned_by(node: ast.stmt) -> list[ast.expr]:
    """List what an assignment or a `for` assigns to, such as `a` and `b[0]` in `a, b[0] = x`."""
    if isinstance(node, ast.With) or (isinstance(node, ast.AnnAssign) and not node.value):
        return []
    return list(names.targets(node))


def _line_of(node: ast.expr) -> int:
    """Return the line number at which to report an expression, which may span several lines.

    For `a + b` it is the line of `b`, and for `x.f()` it is the line of `f`. For most other
    expressions it is their first line.
    """
    if isinstance(node, ast.BinOp):
        return node.right.lineno
    if isinstance(node, ast.Call):
        node = node.func
    if isinstance(node, ast.Attribute) and node.end_lineno:
        return node.end_lineno
    return node.lineno


def _made_by(node: ast.stmt, function: SourceFunction) -> list[ast.expr]:
    """List the variables that a statement sets or alters, as expressions that read them."""
    if isinstance(node, _FUNCTIONS):
        parameters = [*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs]
        return [ast.copy_location(ast.Name(given.arg, ast.Load()), given) for given in parameters]
    match node:
        case ast.Expr(ast.Call(ast.Attribute(receiver, method), arguments)):
            # Such as a.append(b), or np.random.shuffle(a).
            changed = [receiver] if method in _ADDING else [receiver, *arguments[:1]]
            variables = [made for made in _variables_of(changed) if _is_own(made, function)]
        case _:
            variables = _variables_of(assigned_by(node))
    return [_for_reading(variable) for variable in variables]


def _variables_of(expressions: list[ast.expr]) -> list[ast.expr]:
    """List the variable that each expression starts with, such as `a` for `a[i].b`.

    An attribute of `self` counts as a variable, so `self.a[i]` gives `self.a`.
    """
    variables: list[ast.expr] = []
    for node in expressions:
        while isinstance(node, ast.Subscript | ast.Attribute | ast.Starred):
            if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "self":
                break
            node = node.value
        if isinstance(node, ast.Name | ast.Attribute):
            variables.append(node)
    return variables


def _is_own(variable: ast.expr, function: SourceFunction) -> bool:
    """Say whether a variable is assigned in `function`, or is an attribute of `self`.

    If so, a call such as `a.append(b)` may change that variable. In `np.append(a, b)`, by contrast,
    `np` is only a module.
    """
    text = ast.unparse(variable)
    if "self." in text:
        return True
    for statement in function.statements:
        if any(site.text == text for site in statement.made):
            return True
    return False


def _readable_target(node: ast.stmt) -> ast.expr | None:
    """Return an expression that reads the old value which an assignment is about to update.

    That is `a[i]` for `a[i] = b`, and `a` for `a += b`. Return None for other statements, including
    a plain `a = b`. Also return None if the left side contains a call, which may have side effects.
    """
    targets = assigned_by(node)
    if len(targets) != 1 or any(isinstance(part, ast.Call) for part in ast.walk(targets[0])):
        return None
    is_filled = isinstance(node, ast.AugAssign) or isinstance(targets[0], ast.Subscript)
    return _for_reading(targets[0]) if is_filled else None


def _for_reading(target: ast.expr) -> ast.expr:
    fields: dict[str, Any] = dict(ast.iter_fields(target)) | {"ctx": ast.Load()}
    return ast.copy_location(type(target)(**fields), target)


def _is_value(node: ast.expr) -> bool:
    """Say whether an expression could be evaluated on its own to give a data value.

    This is false of a slice, `*a`, a lambda, and the left side of an assignment.
    """
    if isinstance(node, ast.Tuple) and any(isinstance(item, ast.Slice) for item in node.elts):
        return False
    is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
    return is_read and not isinstance(node, ast.Slice | ast.Starred | ast.Lambda)


def _is_a_library(node: ast.AST, statement: SourceStatement) -> bool:
    """Say whether a node names an imported module, as the `np` of `np.sum` does."""
    if not isinstance(node, ast.Name):
        return False
    binding = statement.function.module.bindings.get(node.id)
    return node.id == Hook.NUMPY or isinstance(binding, ast.Import)


def _is_idle(node: ast.stmt) -> bool:
    """Say whether a statement has no value worth tracing, as with a docstring or an import."""
    is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_text or isinstance(node, names.Import | ast.Global | ast.Nonlocal | ast.ClassDef)
