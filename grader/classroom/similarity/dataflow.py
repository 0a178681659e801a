"""Hashes the calculations in a function, whatever things are called and however it is laid out.

A variable stands for the expression that gave it its value, so neither its name nor its being there
at all makes a difference. Each operation gives a hash of what lies 1, 2, 3 … steps beneath it.
Statements that have no bearing on the result are left out.

The hashes are stored with the results and compared with later terms', so they must not change.
"""

import ast
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from grader.submission import names

DEPTH = 4
_COMMUTING = (ast.Add, ast.Mult, ast.BitAnd, ast.BitOr)
_ENDINGS = (ast.Return, ast.Raise, ast.Break, ast.Continue)
_ASSIGNMENTS = (ast.Assign, ast.AugAssign, ast.AnnAssign)
_MOST_PASSES = 4


class ValueHash(NamedTuple):
    """Hashes of the operations that calculate one value, for finding code that is alike."""

    by_depth: tuple[int, ...]  # of the operation alone, then with its operands, and so on
    written: int  # of the expression as it is written, with all variables alike
    is_library: bool = False


class LineHash(NamedTuple):
    """The hash of one operation or statement, and its line number. It is used to detect copying."""

    hash: int
    line: int


@lru_cache(4096)
def text_hash(text: str) -> int:
    """Return a hash of the text that, unlike Python's own, is the same in every process."""
    return zlib.crc32(text.encode(errors="replace"))


def leaf(text: str) -> ValueHash:
    """Return the `ValueHash` of a value that has no operands, such as a constant."""
    return ValueHash((text_hash(text),) * (DEPTH + 1), text_hash(text))


def library_name(name: str) -> ValueHash:
    """Hash the name of something from a library, for use in detecting copied code.

    Only the text after the last dot is hashed, so `numpy.linalg.inv` and `inv` give the same
    result.
    """
    return leaf(name.rpartition(".")[2])._replace(is_library=True)


def imported_names(statement: names.Import) -> dict[str, ValueHash]:
    """Map each name that an import statement defines to the hashes of what it imports."""
    found = {}
    for alias in statement.names:
        found[names.bound_by_import(alias)] = library_name(alias.name)
    return found


# Stands for a student's own module: the `tools` of `tools.f`. Its f is then looked up as ".f".
OWN_FILE = leaf("own file")


class FunctionHasher:
    """Hashes each operation and statement of a function, so that copied code can be detected.

    `look_up` returns the hashes for a name that is defined outside the function.
    """

    def __init__(self, look_up: Callable[[str], ValueHash]) -> None:
        self._look_up = look_up
        self._values: dict[str, ValueHash] = {}
        self._line = 0
        self._live: set[ast.stmt] = set()
        self.found: list[LineHash] = []
        self.variables: dict[str, int] = {}  # the line on which each is first set

    def add_function(self, function: ast.FunctionDef) -> None:
        """Hash each operation and statement of a function, for comparing students' code.

        The hashes are added to `self.found`, and the function's variable names to `self.variables`.
        """
        self._live |= _live_statements(function)
        for position, parameter in enumerate((*function.args.args, *function.args.kwonlyargs)):
            self._values[parameter.arg] = leaf(f"parameter {position}")
        self._block(function.body, 0)

    def expression(self, node: ast.expr) -> ValueHash:
        """Return hashes that describe how an expression's value is calculated.

        The hashes of the operations inside it are also recorded in `self.found`.
        """
        match node:
            case ast.Name(name):
                known = self._values.get(name)
                if known is None:
                    return self._look_up(name)
                return known if known.is_library else ValueHash(known.by_depth, 0)
            case ast.Constant(value):
                return _constant(value)
            case ast.Attribute(owner, name):
                base = self.expression(owner)
                if base == OWN_FILE:
                    return self._look_up(f".{name}")
                return library_name(name) if base.is_library else self._combine(f".{name}", [base])
            case ast.BinOp(left, operator, right):
                sides = [self.expression(left), self.expression(right)]
                commutes = isinstance(operator, _COMMUTING)
                return self._combine(type(operator).__name__, sides, commutes=commutes)
            case ast.Call(function, arguments, keywords):
                keywords = sorted(keywords, key=lambda keyword: keyword.arg or "")
                values = [keyword.value for keyword in keywords]
                operands = [self.expression(part) for part in (function, *arguments, *values)]
                given_by_name = [keyword.arg for keyword in keywords]
                return self._combine(f"call {operands[0].by_depth[0]} {given_by_name}", operands)
        return self._other_expression(node)

    def _other_expression(self, node: ast.expr) -> ValueHash:
        if isinstance(node, ast.Lambda):
            self._values.update({parameter.arg: leaf("lambda's") for parameter in node.args.args})
        for loop in getattr(node, "generators", ()):
            self._assign(loop.target, self._combine("For", [self.expression(loop.iter)]))
        details, operands = [], []
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.cmpop | ast.unaryop):
                details.append(type(child).__name__)
            elif isinstance(child, ast.expr):
                operands.append(self.expression(child))
        if isinstance(node, ast.Slice):
            details.append(str([bound is None for bound in (node.lower, node.upper, node.step)]))
        return self._combine(f"{type(node).__name__} {details}", operands)

    def _block(self, block: Sequence[ast.stmt], around: int) -> None:
        """Hash the statements in `block` to detect copying, and add the hashes to `self.found`.

        `around` is the hash of the `if`, loop or `with` line that encloses `block`, or 0 if there
        is none. An enclosed statement is hashed twice: alone, and together with `around`.
        """
        for statement in block:
            is_live = statement in self._live
            self._line = statement.lineno
            if isinstance(statement, names.Import):
                self._values.update(imported_names(statement))
            elif isinstance(statement, names.Compound):
                written = self._header(statement) if is_live else around
                for inner in names.blocks(statement):
                    self._block(inner, written)
            elif is_live:
                written = self._statement(statement)
                self.found.append(LineHash(written, statement.lineno))
                if around:
                    self.found.append(LineHash(hash((around, written)), statement.lineno))

    def _header(self, statement: ast.stmt) -> int:
        """Hash the first line of an `if`, a loop or a `with`, ignoring the names of variables."""
        operands = [self.expression(node) for node in _header_expressions(statement)]
        value = self._combine(type(statement).__name__, operands)
        if isinstance(statement, ast.For):
            self._assign(statement.target, value)
        return value.written

    def _statement(self, statement: ast.stmt) -> int:
        """Return a hash of a simple statement, and store the hash of each variable it sets."""
        match statement:
            case ast.Assign([target, *_], node) | ast.AnnAssign(target, _, ast.expr() as node):
                value = self.expression(node)
                return hash((self._assign(target, value), value.written))
            case ast.AugAssign(target, operator, node):
                value = self.expression(ast.BinOp(target, operator, node))
                return hash((self._assign(target, value), value.written, 1))
            case ast.Expr(node):
                value = self.expression(node)
                altered = _base_name(getattr(node, "func", node))
                if altered in self.variables:  # as by `history.append(J)`
                    self._values[altered] = value
                return value.written
            case ast.FunctionDef():
                outer = dict(self._values)
                self.add_function(statement)
                self._values = outer | {statement.name: leaf("helper")}
                return text_hash("def")
        children = ast.iter_child_nodes(statement)
        operands = [self.expression(child) for child in children if isinstance(child, ast.expr)]
        return self._combine(type(statement).__name__, operands).written

    def _assign(self, target: ast.expr, value: ValueHash) -> int:
        """Record the assignment `target = value`, and return a hash of its left side's form.

        The forms `a`, `a, b` and `a[i]` get different hashes. The variables' names make no
        difference.
        """
        if isinstance(target, ast.Name):
            self._values[target.id] = value
            self.variables.setdefault(target.id, self._line)
            return 0
        if isinstance(target, ast.Tuple | ast.List):
            for position, element in enumerate(target.elts):
                self._assign(element, self._combine(f"item {position}", [value]))
            return len(target.elts)
        place = self.expression(target)
        stored = self._combine("store", [place, value])
        if isinstance(target, ast.Subscript):
            self._values[_base_name(target)] = stored
        return place.written

    def _combine(
        self, operation: str, operands: Sequence[ValueHash], *, commutes: bool = False
    ) -> ValueHash:
        """Hash one operation, such as `+`, together with its operands, to detect copied code.

        Several hashes are made, each of which takes in one more level of nested operands. They are
        returned together, and added to `self.found`. With `commutes`, the order of the operands
        makes no difference.
        """
        order = sorted if commutes else list
        top = text_hash(operation)
        by_depth = [top]
        for depth in range(DEPTH):
            by_depth.append(hash((top, *order([operand.by_depth[depth] for operand in operands]))))
        self.found += [LineHash(value, self._line) for value in by_depth]
        written = hash((top, *order([operand.written for operand in operands])))
        return ValueHash(tuple(by_depth), written)


def _constant(value: object) -> ValueHash:
    if isinstance(value, int) and value.bit_length() > 64:  # It may be too long for `repr`.
        return leaf(str(hash(value)))
    if isinstance(value, str) and len(value) > 12:  # Messages are easily reworded.
        return leaf("text")
    return leaf(repr(value)[:40])


def _live_statements(function: ast.FunctionDef) -> set[ast.stmt]:
    """Return the statements that bear on a function's result.

    That leaves out prints, unused variables, `if False`, and what follows a `return`.
    """
    statements = list(_reachable(function.body, ()))
    parameters = {parameter.arg for parameter in function.args.args}
    live: set[ast.stmt] = set()
    needed: set[str] = set()
    for _ in range(_MOST_PASSES):  # A loop's last line may be needed by its first.
        count = len(live)
        for statement, around in reversed(statements):
            if statement not in live and _matters(statement, needed, parameters):
                for new in {statement, *around} - live:
                    live.add(new)
                    needed.update(_names_read_by(new))
        if len(live) == count:
            break
    return live


def _reachable(
    block: Sequence[ast.stmt], around: tuple[ast.stmt, ...]
) -> Iterator[tuple[ast.stmt, tuple[ast.stmt, ...]]]:
    """Yield (statement, enclosing statements) for each statement in `block` that can ever run.

    An `if`, a loop or the like is not yielded itself, but the statements inside it are. Dead code,
    such as that after a `return`, is skipped. `around` holds the statements that enclose `block`.
    """
    for statement in block:
        match statement:
            case ast.If(ast.Constant(is_taken), body, otherwise):
                yield from _reachable(body if is_taken else otherwise, around)
            case ast.While(ast.Constant(is_taken)) if not is_taken:
                continue
            case _ if isinstance(statement, names.Compound):
                for inner in names.blocks(statement):
                    yield from _reachable(inner, (*around, statement))
            case _:
                yield statement, around
        if isinstance(statement, _ENDINGS):
            return


def _matters(statement: ast.stmt, needed: set[str], parameters: set[str]) -> bool:
    """Say whether a statement can affect its function's result.

    It can if it sets or alters a variable in `needed`, or alters one of the function's `parameters`
    in place. So can a `yield`, and a statement that jumps, such as `return`.
    """
    if isinstance(statement, _ASSIGNMENTS):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        elements: list[ast.expr] = []
        for target in targets:
            elements += getattr(target, "elts", [target])
        is_rebinding = all(isinstance(element, ast.Name) for element in elements)
        bases = {_base_name(element) for element in elements}
        return bool(bases & needed or (bases & parameters and not is_rebinding))
    match statement:
        case ast.Expr(ast.Call(ast.Name("print"))):
            return False
        case ast.Expr(ast.Call(function, arguments)):
            altered = {_base_name(node) for node in (function, *arguments[:1])}
            return bool(altered & needed or _base_name(function) in parameters)
        case ast.Expr(ast.Yield() | ast.YieldFrom()):
            return True
        case ast.FunctionDef(name) | ast.ClassDef(name):
            return name in needed
    return isinstance(statement, _ENDINGS)


def _names_read_by(statement: ast.stmt) -> Iterator[str]:
    """Yield the variables that a statement reads, not counting the blocks beneath it."""
    roots: Sequence[ast.AST] = [statement]
    if isinstance(statement, names.Compound):
        roots = _header_expressions(statement)
    for root in roots:
        for node in ast.walk(root):
            if type(node) is ast.Name and type(node.ctx) is ast.Load:
                yield node.id


def _header_expressions(statement: ast.stmt) -> list[ast.expr]:
    """Return what an `if`, a loop or a `with` evaluates before its block."""
    nodes = [getattr(statement, name, None) for name in ("test", "iter", "subject")]
    nodes += [item.context_expr for item in getattr(statement, "items", ())]
    return [node for node in nodes if node]


def _base_name(node: ast.expr) -> str:
    """Return the variable at the root of an expression: the `a` of `a.b[0].c`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Starred):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""
