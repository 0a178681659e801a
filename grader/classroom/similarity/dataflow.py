"""To be written.

A variable stands for the expression that gave it its value, so neither its name nor its being there
at all makes a difference. Each operation gives a hash of what lies 1, 2, 3 … steps beneath it.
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


class Shape(NamedTuple):
    hashes: tuple[int, ...]  # for each depth, from 0
    written: int  # of the expression as it is written, with all variables alike
    is_library: bool = False


class Found(NamedTuple):
    hash: int
    line: int


@lru_cache(4096)
def word(text: str) -> int:
    """Unlike `hash`, the same in every process."""
    return zlib.crc32(text.encode(errors="replace"))


def leaf(text: str) -> Shape:
    return Shape((word(text),) * (DEPTH + 1), word(text))


def library(name: str) -> Shape:
    """By its last part, so that it is all one how it was imported."""
    return leaf(name.rpartition(".")[2])._replace(is_library=True)


OWN_FILE = leaf("own file")  # The `tools` of `tools.f`. Its f is then asked for as ".f".


class FunctionReader:
    """`outside` gives the shape of a name that is not the function's own."""

    def __init__(self, outside: Callable[[str], Shape]) -> None:
        self._outside = outside
        self._values: dict[str, Shape] = {}
        self._line = 0
        self._live: set[ast.stmt] = set()
        self.found: list[Found] = []
        self.variables: dict[str, int] = {}  # the line on which each is first set

    def function(self, function: ast.FunctionDef) -> None:
        self._live |= live_statements(function)
        self._take_parameters(function.args)
        self._block(function.body, 0)

    def _take_parameters(self, parameters: ast.arguments) -> None:
        for position, one in enumerate((*parameters.args, *parameters.kwonlyargs)):
            self._values[one.arg] = leaf(f"parameter {position}")

    def _block(self, block: Sequence[ast.stmt], around: int) -> None:
        for statement in block:
            is_live = statement in self._live
            self._line = statement.lineno
            if isinstance(statement, names.Import):
                self._values.update(imported(statement))
            elif isinstance(statement, names.Compound):
                written = self._header(statement) if is_live else around
                for inner in names.blocks(statement):
                    self._block(inner, written)
            elif is_live:
                written = self._statement(statement)
                self.found.append(Found(written, statement.lineno))
                if around:
                    self.found.append(Found(hash((around, written)), statement.lineno))

    def _header(self, statement: ast.stmt) -> int:
        shape = self._join(type(statement).__name__, list(map(self.expression, header(statement))))
        if isinstance(statement, ast.For):
            self._assign(statement.target, shape)
        return shape.written

    def _statement(self, statement: ast.stmt) -> int:
        match statement:
            case ast.Assign([target, *_], value) | ast.AnnAssign(target, _, ast.expr() as value):
                shape = self.expression(value)
                return hash((self._assign(target, shape), shape.written))
            case ast.AugAssign(target, operator, value):
                shape = self.expression(ast.BinOp(target, operator, value))
                return hash((self._assign(target, shape), shape.written, 1))
            case ast.Expr(value):
                shape = self.expression(value)
                altered = base_name(getattr(value, "func", value))
                if altered in self.variables:  # as by `history.append(J)`
                    self._values[altered] = shape
                return shape.written
            case ast.FunctionDef():
                outer = dict(self._values)
                self.function(statement)
                self._values = outer | {statement.name: leaf("helper")}
                return word("def")
        parts = [part for part in ast.iter_child_nodes(statement) if isinstance(part, ast.expr)]
        return self._join(type(statement).__name__, list(map(self.expression, parts))).written

    def _assign(self, target: ast.expr, value: Shape) -> int:
        if isinstance(target, ast.Name):
            self._values[target.id] = value
            self.variables.setdefault(target.id, self._line)
            return 0
        if isinstance(target, ast.Tuple | ast.List):
            for position, one in enumerate(target.elts):
                self._assign(one, self._join(f"item {position}", [value]))
            return len(target.elts)
        place = self.expression(target)
        stored = self._join("store", [place, value])
        if isinstance(target, ast.Subscript):
            self._values[base_name(target)] = stored
        return place.written

    def expression(self, node: ast.expr) -> Shape:
        match node:
            case ast.Name(name):
                known = self._values.get(name)
                if known is None:
                    return self._outside(name)
                return known if known.is_library else Shape(known.hashes, 0)
            case ast.Constant(int(number)) if number.bit_length() > 64:  # too long to write
                return leaf(str(hash(number)))
            case ast.Constant(value):
                return leaf("text" if isinstance(value, str) and value[12:] else repr(value)[:40])
            case ast.Attribute(owner, name):
                base = self.expression(owner)
                if base == OWN_FILE:
                    return self._outside(f".{name}")
                return library(name) if base.is_library else self._join(f".{name}", [base])
            case ast.BinOp(left, operator, right):
                sides = [self.expression(left), self.expression(right)]
                return self._join(type(operator).__name__, sides, isinstance(operator, _COMMUTING))
            case ast.Call(function, arguments, keywords):
                given = [self.expression(one) for one in (function, *arguments)]
                named = sorted(keywords, key=lambda one: one.arg or "")
                given += [self.expression(one.value) for one in named]
                return self._join(f"call {given[0].hashes[0]} {[one.arg for one in named]}", given)
        return self._other(node)

    def _other(self, node: ast.expr) -> Shape:
        if isinstance(node, ast.Lambda):
            self._values.update({one.arg: leaf("lambda's") for one in node.args.args})
        for loop in getattr(node, "generators", ()):
            self._assign(loop.target, self._join("For", [self.expression(loop.iter)]))
        children = list(ast.iter_child_nodes(node))
        kinds = [type(one).__name__ for one in children if isinstance(one, ast.cmpop | ast.unaryop)]
        parts = [self.expression(one) for one in children if isinstance(one, ast.expr)]
        if isinstance(node, ast.Slice):
            kinds.append(str([part is None for part in (node.lower, node.upper, node.step)]))
        return self._join(f"{type(node).__name__} {kinds}", parts)

    def _join(self, operation: str, parts: Sequence[Shape], commutes: bool = False) -> Shape:
        order = sorted if commutes else list
        top = word(operation)
        hashes = [top]
        for depth in range(DEPTH):
            hashes.append(hash((top, *order([part.hashes[depth] for part in parts]))))
        self.found += [Found(one, self._line) for one in hashes]
        return Shape(tuple(hashes), hash((top, *order([part.written for part in parts]))))


def imported(statement: names.Import) -> dict[str, Shape]:
    return {one.asname or one.name.partition(".")[0]: library(one.name) for one in statement.names}


def live_statements(function: ast.FunctionDef) -> set[ast.stmt]:
    """Not prints, unused variables, `if False`, or what follows a `return`."""
    statements = list(_reachable(function.body, ()))
    parameters = {parameter.arg for parameter in function.args.args}
    live: set[ast.stmt] = set()
    needed: set[str] = set()
    for _ in range(_MOST_PASSES):  # A loop's last line may be needed by its first.
        count = len(live)
        for statement, around in reversed(statements):
            if statement not in live and _matters(statement, needed, parameters):
                for one in {statement, *around} - live:
                    live.add(one)
                    needed.update(_read_by(one))
        if len(live) == count:
            break
    return live


def _reachable(
    block: Sequence[ast.stmt], around: tuple[ast.stmt, ...]
) -> Iterator[tuple[ast.stmt, tuple[ast.stmt, ...]]]:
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
    if isinstance(statement, _ASSIGNMENTS):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        flat = [one for target in targets for one in getattr(target, "elts", [target])]
        is_rebinding = all(isinstance(one, ast.Name) for one in flat)
        bases = {base_name(one) for one in flat}
        return bool(bases & needed or (bases & parameters and not is_rebinding))
    match statement:
        case ast.Expr(ast.Call(ast.Name("print"))):
            return False
        case ast.Expr(ast.Call(function, arguments)):
            altered = {base_name(one) for one in (function, *arguments[:1])}
            return bool(altered & needed or base_name(function) in parameters)
        case ast.Expr(ast.Yield() | ast.YieldFrom()):
            return True
        case ast.FunctionDef(name) | ast.ClassDef(name):
            return name in needed
    return isinstance(statement, _ENDINGS)


def _read_by(statement: ast.stmt) -> Iterator[str]:
    for part in header(statement) if isinstance(statement, names.Compound) else [statement]:
        for node in ast.walk(part):
            if type(node) is ast.Name and type(node.ctx) is ast.Load:
                yield node.id


def header(statement: ast.stmt) -> list[ast.expr]:
    """What an `if`, a loop or a `with` evaluates before its block."""
    parts = [getattr(statement, name, None) for name in ("test", "iter", "subject")]
    parts += [item.context_expr for item in getattr(statement, "items", ())]
    return [part for part in parts if part]


def base_name(node: ast.expr) -> str:
    """The `a` of `a.b[0].c`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Starred):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""
