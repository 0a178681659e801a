"""Lists other ways to write a call."""

import ast
import itertools
from collections.abc import Iterator, Sequence

from grader.grading.feedback.search import operators
from grader.grading.feedback.search.edits import Rewrite, Scope, Slip, rewrites, swapped
from grader.submission.names import last_name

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
    eq ne lt le gt ge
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
_OPERATORS = {"pow": ast.Pow(), "power": ast.Pow(), "divide": ast.Div()}


def of_call(node: ast.Call, scope: Scope) -> Iterator[Rewrite]:
    """Yield expressions that the student may have meant to write instead of this call.

    For example, `f(a, b)` may get another function or other arguments, or become just `a`.
    """
    name, function, given = (
        last_name(node.func),
        function_of(node, scope),
        arguments_of(node, scope),
    )
    for other in _other_functions(node, scope):
        yield Slip.FUNCTION, f"{other}({', '.join(given)})"
    for slip, others in _other_arguments(node, scope):
        yield slip, f"{function}({', '.join(others)})"
    operands = operands_of(node, scope)
    if name in _PRODUCTS and len(operands) == 2:
        yield from operators.of_product(operands[0], operands[1], scope)
    if name in _OPERATORS and len(operands) == 2:
        as_an_operator = ast.BinOp(operands[0], _OPERATORS[name], operands[1])
        yield from operators.of_arithmetic(as_an_operator, scope, scope.shape(node))
    yield from rewrites(Slip.EXTRA, map(scope.text, operands[:2]))
    if isinstance(node.func, ast.Name) and name in scope.variables and node.args:
        yield Slip.BRACKETS, f"{function}[{', '.join(given)}]"
        yield Slip.OPERATOR, f"{function} * ({given[0]})"
    if operands and name in ("maximum", "clip", "where"):
        yield Slip.FUNCTION, f"numpy.tanh({scope.text(operands[0])})"
    if operands and name in _REDUCING.split():
        yield from rewrites(Slip.FUNCTION, _other_reductions(name, operands[0], scope))


def brackets_moved(node: ast.Call | ast.BinOp, scope: Scope) -> Iterator[Rewrite]:
    """Yield trial fixes for a misplaced bracket, each as (kind of mistake, new code).

    `f(a) + b` gives `f(a + b)`, and vice versa. `f(g(a))` gives `g(f(a))`.
    """
    if isinstance(node, ast.BinOp):
        symbol = operators.SYMBOLS.get(type(node.op), "+")
        a, b = scope.bracketed(node.left), scope.bracketed(node.right)
        if isinstance(node.left, ast.Call) and (inner := operands_of(node.left, scope)):
            yield Slip.BRACKETS, _on(node.left, f"{scope.bracketed(inner[0])} {symbol} {b}", scope)
        if isinstance(node.right, ast.Call) and (inner := operands_of(node.right, scope)):
            yield Slip.BRACKETS, _on(node.right, f"{a} {symbol} {scope.bracketed(inner[0])}", scope)
        return
    operand = next(iter(operands_of(node, scope)), None)
    if isinstance(operand, ast.BinOp):
        symbol = operators.SYMBOLS.get(type(operand.op), "+")
        a, b = scope.text(operand.left), scope.text(operand.right)
        yield Slip.BRACKETS, f"{_on(node, a, scope)} {symbol} ({b})"
        yield Slip.BRACKETS, f"({a}) {symbol} {_on(node, b, scope)}"
    elif isinstance(operand, ast.UnaryOp):
        yield Slip.BRACKETS, f"-{_on(node, scope.text(operand.operand), scope)}"
    elif isinstance(operand, ast.Call) and (inner := operands_of(operand, scope)):
        yield Slip.ORDER, _on(operand, _on(node, scope.text(inner[0]), scope), scope)


def with_one_more_argument(node: ast.Call, scope: Scope) -> Iterator[Rewrite]:
    """Yield variants of a call with one more argument, to try as fixes to the student's code.

    Every variable in `scope` is tried at every position.
    """
    function, given = function_of(node, scope), arguments_of(node, scope)
    for name in scope.variables:
        for place in range(len(node.args) + 1):
            yield Slip.ARGUMENT, f"{function}({', '.join([*given[:place], name, *given[place:]])})"


def siblings(name: str, families: Sequence[Sequence[str]] = _FAMILIES) -> list[str]:
    """List the library names that are easily confused with `name`, such as "argmax" for "max"."""
    found: list[str] = []
    for family in families:
        if name in family:
            found += family
    return [other for other in dict.fromkeys(found) if other != name]


def _other_functions(node: ast.Call, scope: Scope) -> Iterator[str]:
    name = last_name(node.func)
    owner = function_of(node, scope).removesuffix(name)
    for other in [*scope.near_names(name), *siblings(name)]:
        yield owner + other
    if not _is_a_method(node, scope) and owner not in ("np.", "numpy."):
        yield f"numpy.{name}"  # and not `math`'s, or Python's own
        yield from (f"numpy.{other}" for other in siblings(name) if other.startswith(name))
    if not owner:
        yield from scope.functions(len(node.args))
    if "random" in owner:
        for generator in scope.generators:
            yield from (f"{generator}.{other}" for other in [name, *siblings(name)])


def _other_reductions(name: str, operand: ast.expr, scope: Scope) -> Iterator[str]:
    """Yield code to try in place of a call such as `sum(a)`, for example `numpy.mean(a, axis=0)`.

    `name` is the function that was called, and `operand` is its argument.
    """
    seen, text = scope.seen(operand), scope.text(operand)
    if seen and "GroupBy" in seen.type:
        yield f"{text}.transform({name!r})"
    for other in siblings(name)[:3]:
        for axis in ("", ", axis=0", ", axis=1"):
            yield f"numpy.{other}({text}{axis})"


def _other_arguments(node: ast.Call, scope: Scope) -> Iterator[tuple[Slip, list[str]]]:
    given, count, name = arguments_of(node, scope), len(node.args), last_name(node.func)
    for i, j in itertools.combinations(range(min(count, 6)), 2):
        yield Slip.ORDER, swapped(given, i, j)
    for i, j in itertools.permutations(range(min(count, 6)), 2):
        rest = given[:i] + given[i + 1 :]
        yield Slip.ORDER, [*rest[:j], given[i], *rest[j:]]
    for i in range(len(given)):
        yield Slip.ARGUMENT, given[:i] + given[i + 1 :]
    for arguments in _with_usual_keywords(name, given):
        yield Slip.ARGUMENT, arguments
    if count > 1:
        yield Slip.BRACKETS, [f"({', '.join(given[:count])})", *given[count:]]
    for arguments in _with_values_in_scope(name, given, scope):
        yield Slip.ARGUMENT, arguments


def _with_usual_keywords(name: str, given: list[str]) -> Iterator[list[str]]:
    """Yield the argument list `given` with one often-forgotten keyword added, such as `axis=0`.

    `name` is the name of the function called.
    """
    for names, keywords in _KEYWORDS.items():
        if name not in names.split():
            continue
        for keyword in keywords:
            others = [text for text in given if text.partition("=")[0] + "=" not in keyword]
            yield [*others, keyword]


def _with_values_in_scope(name: str, given: list[str], scope: Scope) -> Iterator[list[str]]:
    """Yield argument lists to try in a student's call to the function `name`, as possible fixes.

    `given` holds the call's current arguments, and each list yielded holds new ones, all as source
    text. For example, a new list may pass a column to `dropna`, shift the bounds of a `range`, or
    add a `random_state`.
    """
    if name in ("dropna", "drop_duplicates"):
        yield from ([f"subset=[{text!r}]"] for text in scope.strings)
    if name in ("range", "arange"):
        yield ["1", *given]
        yield ["1", *(f"({end}) + 1" for end in given[:1])]
        yield [f"({end}) - 1" for end in given[1:]]
        yield from ([*given, other] for other in scope.integers)
        yield from (["0", *given, other] for other in scope.integers)
        yield [f"({end}) - 1" for end in given[-1:]]
    yield from ([*given, f"random_state={generator}"] for generator in scope.generators)


def function_of(node: ast.Call, scope: Scope) -> str:
    """Return the source of the function in a call, such as "np.sum" for `np.sum(a)`."""
    if isinstance(node.func, ast.Attribute) and _is_a_method(node, scope):
        return f"{scope.bracketed(node.func.value)}.{node.func.attr}"
    return scope.text(node.func)


def arguments_of(node: ast.Call, scope: Scope) -> list[str]:
    """List the code of each argument of a call, those with names last."""
    texts = [scope.text(argument) for argument in node.args]
    for named in node.keywords:
        prefix = f"{named.arg}=" if named.arg else "**"
        texts.append(prefix + scope.text(named.value))
    return texts


def _is_a_method(node: ast.Call, scope: Scope) -> bool:
    """Say whether a call is to a method of a value, and not to a module's function."""
    if not isinstance(node.func, ast.Attribute):
        return False
    if owner := scope.seen(node.func.value):
        return owner.type != "module"
    return node.func.value in scope.trace.outline.by_node


def operands_of(node: ast.Call, scope: Scope) -> list[ast.expr]:
    """List a call's positional arguments. For a method call such as `a.dot(b)`, `a` comes first."""
    if isinstance(node.func, ast.Attribute) and _is_a_method(node, scope):
        return [node.func.value, *node.args]
    return node.args


def _on(node: ast.Call, operand: str, scope: Scope) -> str:
    """Return the code of the call `node`, changed to act on the expression `operand`.

    If `operand` is `z`, then `f(x, y)` becomes `f(z, y)`, and `x.sum()` becomes `(z).sum()`.
    """
    given = arguments_of(node, scope)
    if _is_a_method(node, scope):
        return f"({operand}).{last_name(node.func)}({', '.join(given)})"
    return f"{function_of(node, scope)}({', '.join([operand, *given[1:]])})"
