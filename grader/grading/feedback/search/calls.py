"""Other ways to write a call."""

import ast
import itertools
from collections.abc import Iterator

from grader.grading.feedback.search import operators
from grader.grading.feedback.search.edits import Rewrite, Slip
from grader.grading.feedback.search.scope import Scope

# Any of a family may have been written for another.
_FAMILIES = [
    line.split()
    for line in """
    sum mean prod max min cumsum median
    std var mean
    max argmax amax maximum idxmax
    min argmin amin minimum idxmin
    argmax argmin argsort
    maximum minimum
    equal not_equal less less_equal greater greater_equal
    add subtract multiply divide power
    sort argsort unique
    log log10 log2 log1p exp ln
    exp expm1 tanh
    tanh tan sin cos
    sqrt square abs sign
    zeros ones empty arange eye
    zeros_like ones_like empty_like copy
    floor ceil round rint
    int round float
    inv pinv transpose
    solve lstsq
    eig eigh svd
    cov corrcoef
    hstack vstack column_stack concatenate stack
    c_ r_
    append extend
    any all
    array asarray copy
    ravel flatten squeeze
    permutation shuffle choice arange
    random rand randn normal uniform standard_normal integers
    count size nunique sum unique value_counts
    mean median first
    transform agg apply
    dropna fillna
    isna notna isnull
    lower upper title capitalize strip
    strip lstrip rstrip trim
    head sample tail
    loc iloc
    index values columns
    shape size ndim
    items keys values
    x fun jac
    list set sorted reversed tuple
    range len enumerate
    ValueError TypeError Exception RuntimeError
    """.strip().splitlines()
]
_REDUCING = "sum mean std var max min amax amin argmax argmin prod median norm any all cumsum"
_KEYWORDS = {
    f"{_REDUCING} concatenate append insert stack sort argsort delete logsumexp softmax": [
        "axis=0",
        "axis=1",
        "axis=-1",
    ],
    f"{_REDUCING} logsumexp": ["keepdims=True", "axis=0, keepdims=True", "axis=1, keepdims=True"],
    "std var cov": ["ddof=0", "ddof=1"],
    "cov corrcoef": ["rowvar=False"],
    "svd": ["full_matrices=False"],
    "minimize": ["jac=True"],
    "choice sample": ["replace=False"],
    "array asarray zeros ones empty zeros_like empty_like full": ["dtype=float", "dtype=int"],
    "sorted sort": ["reverse=True"],
    "sort_values sort_index": ["ascending=False", "ascending=True"],
    "drop dropna": ["axis=1"],
    "pad": ["constant_values=1"],
    "reset_index": ["drop=True"],
}
_PRODUCTS = ("dot", "matmul", "multiply", "outer", "inner")


def siblings(name: str) -> list[str]:
    found = [other for family in _FAMILIES if name in family for other in family]
    return [other for other in dict.fromkeys(found) if other != name]


def of_call(node: ast.Call, scope: Scope) -> Iterator[Rewrite]:
    function, given = _function(node, scope), _arguments(node, scope)
    for other in _other_functions(node, scope):
        yield Slip.FUNCTION, f"{other}({', '.join(given)})"
    for slip, others in _other_arguments(node, scope):
        yield slip, f"{function}({', '.join(others)})"
    operands = _operands(node, scope)
    if _name(node) in _PRODUCTS and len(operands) == 2:
        yield from operators.of_product(operands[0], operands[1], scope)
    for operand in operands[:2]:
        yield Slip.EXTRA, scope.text(operand)
    if isinstance(node.func, ast.Name) and node.func.id in scope.variables and node.args:
        yield Slip.BRACKETS, f"{function}[{', '.join(given)}]"
        yield Slip.OPERATOR, f"{function} * ({given[0]})"
    if _name(node) in ("maximum", "clip", "where") and operands:
        yield Slip.FUNCTION, f"numpy.tanh({scope.text(operands[0])})"
    if operands and _name(node) in _REDUCING.split():
        if "GroupBy" in getattr(scope.seen(operands[0]), "type", ""):
            yield Slip.FUNCTION, f"{scope.text(operands[0])}.transform({_name(node)!r})"
        for name, axis in itertools.product(
            siblings(_name(node))[:3], ("", ", axis=0", ", axis=1")
        ):
            yield Slip.FUNCTION, f"numpy.{name}({scope.text(operands[0])}{axis})"


def brackets_moved(node: ast.Call | ast.BinOp, scope: Scope) -> Iterator[Rewrite]:
    """As between `f(a + b)` and `f(a) + b`, or between `f(g(a))` and `g(f(a))`."""
    if isinstance(node, ast.BinOp):
        symbol = operators.SYMBOLS.get(type(node.op), "+")
        a, b = f"({scope.text(node.left)})", f"({scope.text(node.right)})"
        if isinstance(node.left, ast.Call) and (inner := _operands(node.left, scope)):
            yield Slip.BRACKETS, _on(node.left, f"({scope.text(inner[0])}) {symbol} {b}", scope)
        if isinstance(node.right, ast.Call) and (inner := _operands(node.right, scope)):
            yield Slip.BRACKETS, _on(node.right, f"{a} {symbol} ({scope.text(inner[0])})", scope)
        return
    operand = next(iter(_operands(node, scope)), None)
    if isinstance(operand, ast.BinOp):
        symbol = operators.SYMBOLS.get(type(operand.op), "+")
        a, b = scope.text(operand.left), scope.text(operand.right)
        yield Slip.BRACKETS, f"{_on(node, a, scope)} {symbol} ({b})"
        yield Slip.BRACKETS, f"({a}) {symbol} {_on(node, b, scope)}"
    elif isinstance(operand, ast.UnaryOp):
        yield Slip.BRACKETS, f"-{_on(node, scope.text(operand.operand), scope)}"
    elif isinstance(operand, ast.Call) and (inner := _operands(operand, scope)):
        yield Slip.ORDER, _on(operand, _on(node, scope.text(inner[0]), scope), scope)


def _other_functions(node: ast.Call, scope: Scope) -> Iterator[str]:
    name, function = _name(node), _function(node, scope)
    owner = function.removesuffix(name)
    raised = scope.look.outcome.raised
    if raised and raised.near and raised.name == name:
        yield owner + raised.near
    for other in siblings(name):
        yield owner + other
    if not _is_a_method(node, scope) and owner not in ("np.", "numpy."):
        yield f"numpy.{name}"  # and not `math`'s, or Python's own
        yield from (f"numpy.{other}" for other in siblings(name) if other.startswith(name))
    if not owner:
        yield from scope.functions(len(node.args))
    if "random" in owner:
        for generator in scope.generators:
            yield f"{generator}.{name}"
            yield from (f"{generator}.{other}" for other in siblings(name))


def _other_arguments(node: ast.Call, scope: Scope) -> Iterator[tuple[Slip, list[str]]]:
    given, count, name = _arguments(node, scope), len(node.args), _name(node)
    for i, j in itertools.combinations(range(min(count, 6)), 2):
        yield Slip.ORDER, swapped(given, i, j)
    for i, j in itertools.permutations(range(min(count, 6)), 2):
        rest = given[:i] + given[i + 1 :]
        yield Slip.ORDER, [*rest[:j], given[i], *rest[j:]]
    for i in range(len(given)):
        yield Slip.ARGUMENT, given[:i] + given[i + 1 :]
    for names, keywords in _KEYWORDS.items():
        for keyword in keywords if name in names.split() else ():
            others = [one for one in given if one.partition("=")[0] + "=" not in keyword]
            yield Slip.ARGUMENT, [*others, keyword]
    if count > 1:
        yield Slip.BRACKETS, [f"({', '.join(given[:count])})", *given[count:]]
    for text in scope.strings if name in ("dropna", "drop_duplicates") else ():
        yield Slip.ARGUMENT, [f"subset=[{text!r}]"]
    if name in ("range", "arange"):
        yield Slip.ARGUMENT, ["1", *given]
        yield Slip.ARGUMENT, ["1", *(f"({one}) + 1" for one in given[:1])]
        yield Slip.ARGUMENT, [f"({one}) - 1" for one in given[1:]]
        yield from ((Slip.ARGUMENT, [*given, other]) for other in scope.integers)
        yield from ((Slip.ARGUMENT, ["0", *given, other]) for other in scope.integers)
        yield Slip.ARGUMENT, [f"({given[-1]}) - 1"] if given else []
    yield from ((Slip.ARGUMENT, [*given, f"random_state={one}"]) for one in scope.generators)


def with_one_more_argument(node: ast.Call, scope: Scope) -> Iterator[Rewrite]:
    function, given = _function(node, scope), _arguments(node, scope)
    for name in scope.variables:
        for place in range(len(node.args) + 1):
            yield Slip.ARGUMENT, f"{function}({', '.join([*given[:place], name, *given[place:]])})"


def swapped(items: list[str], i: int, j: int) -> list[str]:
    return [items[j if k == i else i if k == j else k] for k in range(len(items))]


def _name(node: ast.Call) -> str:
    return getattr(node.func, "attr", None) or getattr(node.func, "id", "")


def _function(node: ast.Call, scope: Scope) -> str:
    if isinstance(node.func, ast.Attribute) and _is_a_method(node, scope):
        return f"({scope.text(node.func.value)}).{node.func.attr}"
    return scope.text(node.func)


def _arguments(node: ast.Call, scope: Scope) -> list[str]:
    named = [
        f"{one.arg}={scope.text(one.value)}" if one.arg else f"**{scope.text(one.value)}"
        for one in node.keywords
    ]
    return [*map(scope.text, node.args), *named]


def _is_a_method(node: ast.Call, scope: Scope) -> bool:
    if not isinstance(node.func, ast.Attribute):
        return False
    owner = scope.seen(node.func.value)
    return owner.type != "module" if owner else node.func.value in scope.look.outline.by_node


def _operands(node: ast.Call, scope: Scope) -> list[ast.expr]:
    is_method = isinstance(node.func, ast.Attribute) and _is_a_method(node, scope)
    return [node.func.value, *node.args] if is_method else node.args  # type: ignore[attr-defined]


def _on(node: ast.Call, operand: str, scope: Scope) -> str:
    """The same call, with another first operand."""
    given = _arguments(node, scope)
    if _is_a_method(node, scope):
        return f"({operand}).{_name(node)}({', '.join(given)})"
    return f"{_function(node, scope)}({', '.join([operand, *given[1:]])})"
