"""Other ways to write a sum, a product or a comparison."""

import ast
import itertools
from collections.abc import Iterator

from grader.grading.feedback.search.edits import Rewrite, Slip
from grader.grading.feedback.search.scope import Scope

SYMBOLS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.MatMult: "@",
    ast.Pow: "**",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
}
_MISTAKEN_FOR = {
    "+": "- * /",
    "-": "+ * /",
    "*": "/ + - **",
    "/": "* // - +",
    "**": "* /",
    "//": "/ % *",
    "%": "// /",
    "&": "|",
    "|": "&",
    "^": "**",
}
_BINDING = {"+": 1, "-": 1, "*": 2, "/": 2, "@": 2, "//": 2, "%": 2, "**": 3}
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_LONGEST_CHAIN = 7  # operands


def of_arithmetic(node: ast.BinOp, scope: Scope) -> Iterator[Rewrite]:
    symbol = SYMBOLS.get(type(node.op), "")
    a, b = f"({scope.text(node.left)})", f"({scope.text(node.right)})"
    for other in _MISTAKEN_FOR.get(symbol, "").split():
        yield Slip.OPERATOR, f"{a} {other} {b}"
    if symbol not in ("+", "*", "@", ""):
        yield Slip.ORDER, f"{b} {symbol} {a}"
    if (
        symbol in ("/", "**")
        and len(shape := scope.shape(node) or ()) == 2
        and shape[0] == shape[1]
    ):
        yield Slip.OPERATOR, f"numpy.linalg.inv({b if symbol == '/' else a})"
    if symbol == "**" and isinstance(node.left, ast.Constant):
        yield Slip.FUNCTION, f"numpy.exp({b})"
    if symbol in ("*", "@"):
        yield from of_product(node.left, node.right, scope)
    yield Slip.EXTRA, a
    yield Slip.EXTRA, b


def of_product(left: ast.expr, right: ast.expr, scope: Scope) -> Iterator[Rewrite]:
    a, b = f"({scope.text(left)})", f"({scope.text(right)})"
    shapes = scope.shape(left), scope.shape(right)
    if () in shapes and not any(shapes):
        return
    yield Slip.OPERATOR, f"{a} * {b}"
    if () in shapes:
        return
    yield Slip.OPERATOR, f"{a} @ {b}"
    yield Slip.OPERATOR, f"numpy.outer({a}, {b})"
    firsts, seconds = (
        [x, f"{x}.T"] if len(s or "") > 1 else [x] for x, s in zip((a, b), shapes, strict=True)
    )
    for first, second in itertools.product(firsts, seconds):
        yield Slip.SHAPE, f"{first} @ {second}"
        yield Slip.ORDER, f"{second} @ {first}"


def of_comparison(node: ast.Compare, scope: Scope) -> Iterator[Rewrite]:
    if len(node.ops) == 1:
        a, b = scope.text(node.left), scope.text(node.comparators[0])
        for symbol in _COMPARISONS:
            yield Slip.CONDITION, f"({a}) {symbol} ({b})"
        yield Slip.EXTRA, a
        if "nan" in b.lower() or b == "None":
            yield from ((Slip.CONDITION, f"({a}) {symbol} ({a})") for symbol in ("!=", "=="))
        if scope.shape(node):
            yield from (
                (Slip.CONDITION, f"({scope.text(node)}).{word}()") for word in ("any", "all")
            )
    yield Slip.CONDITION, f"not ({scope.text(node)})"


def of_logic(node: ast.BoolOp, scope: Scope) -> Iterator[Rewrite]:
    parts = [f"({scope.text(value)})" for value in node.values]
    for word in (" and ", " or ", " & ", " | "):
        yield Slip.CONDITION, word.join(parts)
    for part in parts:
        yield Slip.EXTRA, part


def regrouped(node: ast.BinOp | ast.UnaryOp, scope: Scope) -> Iterator[Rewrite]:
    """A pair of brackets is added, taken away, or moved."""
    if isinstance(node, ast.UnaryOp):
        if isinstance(node.op, ast.USub):
            yield Slip.BRACKETS, f"-{scope.text(node.operand)}"
        return
    chain = _chain(node)
    yield from _with_another_binding(chain, scope)
    versions = [chain]
    for index, part in enumerate(chain):
        if isinstance(part, ast.BinOp):
            versions.append([*chain[:index], *_chain(part), *chain[index + 1 :]])
    for version in versions:
        words = [part if isinstance(part, str) else _operand(part, scope) for part in version]
        yield Slip.BRACKETS, " ".join(words)
        if words[0].startswith("-"):
            yield Slip.BRACKETS, f"-({' '.join(words)[1:]})"
        ends = range(0, len(words), 2) if len(words) < 2 * _LONGEST_CHAIN else ()
        for start, end in itertools.combinations(ends, 2):
            inside = " ".join(words[start : end + 1])
            if _matters(words, start, end):
                yield Slip.BRACKETS, " ".join([*words[:start], f"({inside})", *words[end + 1 :]])


def _with_another_binding(chain: list[ast.expr | str], scope: Scope) -> Iterator[Rewrite]:
    """As `a - b * c` for `a - b + c`, where the one operator changes the grouping too."""
    words = [part if isinstance(part, str) else _operand(part, scope) for part in chain]
    for index in range(1, len(words), 2) if 3 < len(words) < 2 * _LONGEST_CHAIN else ():
        for other in _MISTAKEN_FOR.get(words[index], "").split():
            if _BINDING.get(other) != _BINDING.get(words[index]):
                yield Slip.OPERATOR, " ".join([*words[:index], other, *words[index + 1 :]])


def _matters(words: list[str], start: int, end: int) -> bool:
    """Whether brackets from here to there could change anything."""
    loosest = min(_BINDING.get(symbol, 0) for symbol in words[start + 1 : end : 2])
    before = words[start - 1] if start else "+"
    after = words[end + 1] if end + 1 < len(words) else "+"
    if _BINDING.get(after, 0) > loosest or _BINDING.get(before, 0) > loosest:
        return True
    return _BINDING.get(before, 0) == loosest and (
        before != "+" and (before != "*" or "@" in words)
    )


def _chain(node: ast.BinOp) -> list[ast.expr | str]:
    """Operands and operators in turn, as far down as no brackets are needed."""
    symbol = SYMBOLS.get(type(node.op), "<<")
    sides: list[list[ast.expr | str]] = []
    for side, margin in ((node.left, 0), (node.right, 1)):
        inner = SYMBOLS.get(type(getattr(side, "op", side)), "")
        is_open = _BINDING.get(inner, 0) >= _BINDING.get(symbol, 9) + margin
        sides.append(_chain(side) if is_open and isinstance(side, ast.BinOp) else [side])
    return [*sides[0], symbol, *sides[1]]


def _operand(node: ast.expr, scope: Scope) -> str:
    needs_brackets = isinstance(node, ast.BinOp | ast.Compare | ast.BoolOp | ast.IfExp)
    return f"({scope.text(node)})" if needs_brackets else scope.text(node)
