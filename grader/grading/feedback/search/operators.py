"""Lists other ways to write a sum, a product or a comparison."""

import ast
import itertools
from collections.abc import Iterator

from grader.grading.feedback.search.edits import Rewrite, Scope, Slip, rewrites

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


def of_arithmetic(
    node: ast.BinOp, scope: Scope, shape: tuple[int, ...] | None
) -> Iterator[Rewrite]:
    """Yield possible corrections to an expression like `a - b`, such as `a + b`, `b - a` or `a`.

    `shape` is that of the expression's value.
    """
    symbol = SYMBOLS.get(type(node.op), "")
    a, b = scope.bracketed(node.left), scope.bracketed(node.right)
    for other in _MISTAKEN_FOR.get(symbol, "").split():
        yield Slip.OPERATOR, f"{a} {other} {b}"
    if symbol not in ("+", "*", "@", ""):
        yield Slip.ORDER, f"{b} {symbol} {a}"
    is_square = shape is not None and len(shape) == 2 and shape[0] == shape[1]
    if is_square and symbol in ("/", "**"):
        yield Slip.OPERATOR, f"numpy.linalg.inv({b if symbol == '/' else a})"
    if symbol == "**" and isinstance(node.left, ast.Constant):
        yield Slip.FUNCTION, f"numpy.exp({b})"
    if symbol in ("*", "@"):
        yield from of_product(node.left, node.right, scope)
    yield Slip.EXTRA, a
    yield Slip.EXTRA, b


def of_product(left: ast.expr, right: ast.expr, scope: Scope) -> Iterator[Rewrite]:
    """Yield code for the products that may have been meant, such as `a * b`, `a @ b` and `b @ a`.

    The outer product is included, and so are matrix products with either side transposed.
    """
    a, b = scope.bracketed(left), scope.bracketed(right)
    shapes = scope.shape(left), scope.shape(right)
    if () in shapes and not any(shapes):
        return
    yield Slip.OPERATOR, f"{a} * {b}"
    if () in shapes:
        return
    yield Slip.OPERATOR, f"{a} @ {b}"
    yield Slip.OPERATOR, f"numpy.outer({a}, {b})"
    for first in _either_way_round(a, shapes[0]):
        for second in _either_way_round(b, shapes[1]):
            yield Slip.SHAPE, f"{first} @ {second}"
            yield Slip.ORDER, f"{second} @ {first}"


def _either_way_round(text: str, shape: tuple[int, ...] | None) -> list[str]:
    return [text, f"{text}.T"] if shape and len(shape) > 1 else [text]


def of_comparison(node: ast.Compare, scope: Scope) -> Iterator[Rewrite]:
    """Yield variants of a comparison such as `a < b`, to try as fixes to the student's code.

    Examples are `a <= b`, `(a < b).any()` and `not (a < b)`.
    """
    if len(node.ops) == 1:
        a, b = scope.text(node.left), scope.text(node.comparators[0])
        for symbol in _COMPARISONS:
            yield Slip.CONDITION, f"({a}) {symbol} ({b})"
        yield Slip.EXTRA, a
        if "nan" in b.lower() or b == "None":  # Only a nan differs from itself.
            yield Slip.CONDITION, f"({a}) != ({a})"
            yield Slip.CONDITION, f"({a}) == ({a})"
        if scope.shape(node):
            yield Slip.CONDITION, f"{scope.bracketed(node)}.any()"
            yield Slip.CONDITION, f"{scope.bracketed(node)}.all()"
    yield Slip.CONDITION, f"not {scope.bracketed(node)}"


def of_logic(node: ast.BoolOp, scope: Scope) -> Iterator[Rewrite]:
    """Yield conditions that the student may have meant instead of this `and` or `or`.

    They are the same operands joined by each of `and`, `or`, `&` and `|`, and each operand alone.
    """
    parts = [scope.bracketed(value) for value in node.values]
    for word in (" and ", " or ", " & ", " | "):
        yield Slip.CONDITION, word.join(parts)
    yield from rewrites(Slip.EXTRA, parts)


def regrouped(node: ast.BinOp, scope: Scope) -> Iterator[Rewrite]:
    """Yield an arithmetic expression with a pair of brackets added, removed or moved."""
    chain = _chain(node)
    yield from _with_another_binding(_words(chain, scope))
    versions = [chain]
    for index, part in enumerate(chain):
        if isinstance(part, ast.BinOp):
            versions.append([*chain[:index], *_chain(part), *chain[index + 1 :]])
    for version in versions:
        words = _words(version, scope)
        yield Slip.BRACKETS, " ".join(words)
        if words[0].startswith("-"):
            yield Slip.BRACKETS, f"-({' '.join(words)[1:]})"
        if len(words) >= 2 * _LONGEST_CHAIN:
            continue
        for start, end in itertools.combinations(range(0, len(words), 2), 2):
            if _brackets_matter(words, start, end):
                inside = " ".join(words[start : end + 1])
                yield Slip.BRACKETS, " ".join([*words[:start], f"({inside})", *words[end + 1 :]])


def _with_another_binding(words: list[str]) -> Iterator[Rewrite]:
    """Yield an expression with one operator replaced by one of a different precedence.

    For example, `a - b + c` gives `a - b * c`. `words` are the operands and operators, in order.
    """
    if not 3 < len(words) < 2 * _LONGEST_CHAIN:
        return
    for index in range(1, len(words), 2):
        for other in _MISTAKEN_FOR.get(words[index], "").split():
            if _BINDING.get(other) != _BINDING.get(words[index]):
                yield Slip.OPERATOR, " ".join([*words[:index], other, *words[index + 1 :]])


def _brackets_matter(words: list[str], start: int, end: int) -> bool:
    """Say whether putting brackets around `words[start : end + 1]` could change the value.

    `words` are an arithmetic expression's operands and operators, in order.
    """
    loosest = min(_BINDING.get(symbol, 0) for symbol in words[start + 1 : end : 2])
    before = words[start - 1] if start else "+"
    after = words[end + 1] if end + 1 < len(words) else "+"
    if _BINDING.get(after, 0) > loosest or _BINDING.get(before, 0) > loosest:
        return True
    is_associative = before == "+" or (before == "*" and "@" not in words)
    return _BINDING.get(before, 0) == loosest and not is_associative


def _chain(node: ast.BinOp) -> list[ast.expr | str]:
    """Flatten an expression into its operands and operators, in order.

    A subexpression that needs brackets stays whole: `a * (b + c)` gives `a`, "*" and `b + c`.
    """
    symbol = SYMBOLS.get(type(node.op), "<<")
    binding = _BINDING.get(symbol, 9)
    return [*_side(node.left, binding), symbol, *_side(node.right, binding + 1)]


def _side(node: ast.expr, least_binding: int) -> list[ast.expr | str]:
    """Flatten one side of a binary operation into a list of operands and operator symbols.

    For example, `a * b` gives `a`, "*" and `b`. If its operator's precedence is below
    `least_binding`, it needs brackets and stays whole, so the result is `[node]`.
    """
    if isinstance(node, ast.BinOp):
        binding = _BINDING.get(SYMBOLS.get(type(node.op), ""), 0)
        if binding >= least_binding:
            return _chain(node)
    return [node]


def _words(chain: list[ast.expr | str], scope: Scope) -> list[str]:
    """Return the source code of each operand and operator in a list such as `[a, "*", b + c]`.

    A compound operand is put in brackets, so that example gives "a", "*" and "(b + c)".
    """
    words = []
    for part in chain:
        if isinstance(part, str):
            words.append(part)
        elif isinstance(part, ast.BinOp | ast.Compare | ast.BoolOp | ast.IfExp):
            words.append(scope.bracketed(part))
        else:
            words.append(scope.text(part))
    return words
