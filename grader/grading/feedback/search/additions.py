"""Lists what a student may have left out around an expression, and the rarer slips."""

import ast
import copy
import itertools
import re
from collections.abc import Callable, Iterator

from grader.grading.feedback.outline import Site
from grader.grading.feedback.search import calls
from grader.grading.feedback.search.edits import NOT_DATA, Rewrite, Scope, Slip, rewrites
from grader.submission.names import last_name

# In each template, `_` stands for the student's expression.
Templates = dict[Slip, list[str]]
_HOLE = re.compile(r"\b_\b")
_OF_ARRAYS = {
    Slip.MISSING: ["numpy.sum(_)", "numpy.mean(_)"],
    Slip.INDEX: ["_[1:]", "_[0]", "_[::-1]", "_[:-1]"],
}
_OF_MATRICES = {
    Slip.SHAPE: ["_.T", "_.ravel()"],
    Slip.MISSING: [
        "_.sum(0)",
        "_.sum(1)",
        "_.mean(0)",
        "_ - _.mean(0)",
        "_ - _.max(1, keepdims=True)",
        "_ / _.sum(1, keepdims=True)",
    ],
    Slip.INDEX: ["_[:, 1:]", "_[:, ::-1]"],
}
_OF_VECTORS = {
    Slip.SHAPE: ["_[:, None]"],
    Slip.MISSING: ["numpy.r_[0, _[1:]]", "numpy.r_[0, _]", "_ / _.sum()"],
}
_OF_TABLES = {
    Slip.SHARED: ["_.copy()"],
    Slip.MISSING: [
        "_.dropna()",
        "_.str.strip()",
        "_.str.lower()",
        "~_",
        "_.index",
        "_.values",
        "_.reset_index(drop=True)",
    ],
    Slip.SHAPE: ["_.T"],
}
_OF_OTHERS = {
    Slip.TYPE: ["numpy.array(_)", "list(_)"],
    Slip.MISSING: [
        "len(_)",
        "_[0]",
        "_.x",
        "_()",
        "_.copy()",
        "_.items()",
        "_[::-1]",
        "numpy.unique(_)",
        "sorted(_)",
    ],
    Slip.ORDER: ["[pair[::-1] for pair in _]"],
    Slip.INDEX: ["[pair[1] for pair in _]"],
}
_RARE_STEPS = [
    "numpy.exp(_)",
    "numpy.tanh(_)",
    "numpy.log(_)",
    "abs(_)",
    "1 / _",
    "1 - _",
    "~_",
    "numpy.ceil(_)",
    "numpy.unique(_)",
    "_ > 0",
    "_ >= 0.5",
    "numpy.maximum(_, 0)",
    "_[-1]",
]
_SCALING = (ast.Mult, ast.Div, ast.MatMult, ast.USub)
_LINEAR = ("T", "transpose", "dot", "matmul", "multiply", "sum", "mean", "item", "float")
_MOST_NAMES = 6


def additions(site: Site, scope: Scope) -> Iterator[Rewrite]:
    """Yield possible fixes for an expression, each of which adds one commonly forgotten step.

    For example, `x` may become `x.T` or `x / 2`.
    """
    seen = scope.seen(site.node)
    if seen is None or isinstance(site.node, ast.Constant) or is_no_data(site, scope):
        return
    if seen.shape is None:
        is_table = seen.type in ("DataFrame", "Series")
        yield from from_templates(site, _OF_TABLES if is_table else _OF_OTHERS)
        return
    if seen.type.startswith("int"):
        yield from wrapped(site, Slip.CONSTANT, "_ + 1", "_ - 1")
    if not _is_an_index(site):
        yield from _arithmetic_steps(site, scope)
    if seen.shape:
        yield from _array_steps(site, seen.shape, scope)
    elif _is_an_index(site) or not site.parent:
        yield from wrapped(site, Slip.TYPE, "int(_)", "round(_)")


def rarer_additions(site: Site, scope: Scope) -> Iterator[Rewrite]:
    """Yield rewrites of an expression that would fix rarer mistakes, and so are tried last.

    Examples are adding an index, a term or a factor, or passing one more argument to a call.
    """
    seen = scope.seen(site.node)
    yield from inner_parts(site, scope)
    if site.children and not site.parent:
        yield from _throughout(site, scope)
    if isinstance(site.node, ast.Call) and (seen is None or seen.shape is None):
        yield from calls.with_one_more_argument(site.node, scope)
    if seen is None or is_no_data(site, scope):
        return
    yield from rewrites(Slip.NAME, _other_data(site, seen.shape, scope))
    if isinstance(site.node, ast.Constant):
        yield from rewrites(Slip.CONSTANT, ("numpy.inf", "-numpy.inf", "1000", "1e-9"))
        return
    if seen.shape != ():
        yield from _indexed(site, scope)
    if seen.shape is None:
        yield from rewrites(Slip.INDEX, (f"({site.text})[{key!r}]" for key in scope.strings))
    if seen.type.startswith("int") or len(seen.shape or ()) == 1:  # It may be meant as an index.
        indexable = scope.of_type("ndarray", "list")
        yield from rewrites(Slip.INDEX, (f"{name}[{site.text}]" for name in indexable))
    if seen.shape is not None and not _is_an_index(site):
        yield from wrapped(site, Slip.MISSING, *_RARE_STEPS)
        yield from wrapped(site, Slip.MISSING, *_terms_and_factors(site, scope))


def _arithmetic_steps(site: Site, scope: Scope) -> Iterator[Rewrite]:
    """Yield variants of an expression with one arithmetic step added, to try as fixes.

    For `x`, examples are `-x`, `x / 2`, `x ** 2`, and `f(x)` for a student's function `f`.
    """
    if not _passes_on_a_factor(site):
        yield from wrapped(site, Slip.SIGN, "-_")
        yield from wrapped(site, Slip.MISSING, "_ / 2", "_ * 2")
        for name in scope.numbers + scope.sizes:
            yield from wrapped(site, Slip.MISSING, f"_ / {name}", f"_ * {name}")
    yield from wrapped(site, Slip.MISSING, "_ ** 2", "numpy.sqrt(_)")
    for name in scope.functions(1):
        yield Slip.MISSING, f"{name}({site.text})"


def _array_steps(site: Site, shape: tuple[int, ...], scope: Scope) -> Iterator[Rewrite]:
    """Yield trial fixes that add one operation, such as a sum or a slice, to an array expression.

    `site` is the expression, and `shape` is the shape of its value. Any array conversions that the
    assignment's author has declared are tried too.
    """
    if site.parent is None or isinstance(site.parent.node, ast.Call | ast.Tuple):
        yield from wrapped(site, Slip.SHARED, "_.copy()")
        yield from wrapped(site, Slip.TYPE, "_.astype(float)", "_.astype(int)")
    yield from from_templates(site, _OF_ARRAYS)
    templates = _OF_VECTORS if len(shape) == 1 else _OF_MATRICES
    steps = templates[Slip.MISSING] + scope.declared_steps(shape)
    yield from from_templates(site, templates | {Slip.MISSING: steps})


def _other_data(site: Site, shape: tuple[int, ...] | None, scope: Scope) -> Iterator[str]:
    """Yield code to try in place of the expression `site`, as a possible fix.

    The replacements are variables with the given `shape` and, for a scalar, array entries such as
    `a[i]`.
    """
    if isinstance(site.node, ast.Constant | ast.Subscript | ast.Call | ast.BinOp):
        yield from scope.of_shape(shape)
    if shape == () and isinstance(site.node, ast.Constant | ast.Subscript | ast.Name):
        yield from scope.entries
    if shape == () and site.parent is None:
        yield from (f"{name}[0]" for name in scope.arrays)


def _indexed(site: Site, scope: Scope) -> Iterator[Rewrite]:
    """Yield trial fixes that index or reshape an expression, such as `x[i]` or `x[:, None]`."""
    for name in scope.integers:
        yield from wrapped(site, Slip.INDEX, f"_[{name}]", f"_[:, {name}]", f"_[:{name}]")
    for name, seen in scope.variables.items():
        if seen.shape and len(seen.shape) == 1:
            yield Slip.INDEX, f"({site.text})[{name}]"
            for counter in scope.counters:
                yield Slip.INDEX, f"({site.text})[{name} == {counter}]"
        elif seen.shape:
            yield Slip.SHAPE, f"({site.text}).reshape({name}.shape)"
    yield from wrapped(site, Slip.SHAPE, "_[:, None]", "_[None]", "_[..., None]")


def _terms_and_factors(site: Site, scope: Scope) -> Iterator[str]:
    """Yield templates that add a missing term or factor to an expression, such as `_ + x`.

    In a template, `_` stands for the original expression.
    """
    is_a_whole_product = _is_whole(site, _SCALING)
    for name in scope.numbers + scope.arrays:
        if _is_whole(site, (ast.Add, ast.Sub)):
            yield from (f"_ + {name}", f"_ - {name}")
        if is_a_whole_product and name in scope.arrays:
            yield from (f"_ * {name}", f"_ / {name}")
        if is_a_whole_product and name in scope.numbers:
            yield from (f"_ * (1 - {name})", f"_ / (1 - {name})")
    if site.parent is None or (is_a_whole_product and isinstance(site.node, ast.BinOp)):
        for entry in scope.entries:
            yield from (f"_ * {entry}", f"_ + {entry}", f"_ - {entry}")
    if isinstance(site.node, ast.Name | ast.Attribute):
        for name in scope.integers:
            yield from (f"_ ** {name}", f"_ == {name}")


def inner_parts(site: Site, scope: Scope) -> Iterator[Rewrite]:
    """Yield parts of the expression `site` to try in its place, in case it does too much.

    For `np.abs(a - b) * 2`, one such part is `a - b`. A part must be nested at least two levels
    down, be more than a name or a constant, and have the same array shape as the whole expression.
    """
    shape = scope.shape(site.node)
    for part in site.walk()[1:]:
        if part.parent is not site and scope.shape(part.node) == shape and part.children:
            yield Slip.EXTRA, part.text


def _throughout(site: Site, scope: Scope) -> Iterator[Rewrite]:
    """Yield possible fixes that each change an expression in several places at once.

    For example, one fix turns every `*` into `@`, and another swaps two variables.
    """
    nodes = [part.node for part in site.walk()]
    names = [node.id for node in nodes[1:] if isinstance(node, ast.Name)]
    distinct = list(dict.fromkeys(names))[:_MOST_NAMES]
    for first, second in itertools.combinations(distinct, 2):
        yield Slip.ORDER, _renamed(site, {first: second, second: first})
    for name in distinct:
        if names.count(name) > 1:
            for other in scope.variables:
                yield Slip.NAME, _renamed(site, {name: other})
    if sum(isinstance(node, ast.Subscript) for node in nodes[1:]) > 1:
        yield Slip.INDEX, _transformed(site, _without_index)
    if sum(isinstance(getattr(node, "op", None), ast.Mult) for node in nodes) > 1:
        yield Slip.OPERATOR, site.text.replace(" * ", " @ ")


def _renamed(site: Site, names: dict[str, str]) -> str:
    def rename(node: ast.AST) -> ast.AST:
        if isinstance(node, ast.Name):
            return ast.Name(names.get(node.id, node.id), node.ctx)
        return node

    return _transformed(site, rename)


def _without_index(node: ast.AST) -> ast.AST:
    if isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name):
        return node.value
    return node


def _transformed(site: Site, change: Callable[[ast.AST], ast.AST]) -> str:
    """Apply `change` to every node in a copy of the expression `site`, and return the new code."""

    class Transformer(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            return change(self.generic_visit(node))

    return ast.unparse(Transformer().visit(copy.deepcopy(site.node)))


def from_templates(site: Site, templates: Templates) -> Iterator[Rewrite]:
    for slip, some in templates.items():
        yield from wrapped(site, slip, *some)


def wrapped(site: Site, slip: Slip, *templates: str) -> Iterator[Rewrite]:
    """Yield `(slip, code)` for each template, with the student's expression in place of `_`.

    For example, if the expression at `site` is `x`, the template `_.T` gives `(x).T`. `slip` is the
    kind of mistake that the templates correct.
    """
    for template in templates:
        yield slip, _HOLE.sub(lambda _: f"({site.text})", template)


def _is_whole(site: Site, operators: tuple[type[ast.AST], ...]) -> bool:
    """Say whether the expression `site` is not an operand of any of `operators`.

    For example, if `operators` has `ast.Mult`, the `a` in `a * b` gives False. Callers skip that
    `a`, since doubling it would be the same fix as doubling all of `a * b`.
    """
    return not (site.parent and isinstance(getattr(site.parent.node, "op", None), operators))


def _passes_on_a_factor(site: Site) -> bool:
    """Say whether a factor on an expression is the same as one on the expression around it.

    The factor is then tried only on the outer one, and that is what a student sees underlined.
    """
    around = site.parent.node if site.parent else None
    if isinstance(around, ast.Call | ast.Attribute):
        return last_name(getattr(around, "func", around)) in _LINEAR
    return not _is_whole(site, _SCALING) or getattr(around, "value", None) is site.node


def _is_an_index(site: Site) -> bool:
    parent = site.parent.node if site.parent else None
    if isinstance(parent, ast.Call):
        return getattr(parent.func, "id", "") == "range"
    return isinstance(parent, ast.Subscript) and parent.value is not site.node


def is_no_data(site: Site, scope: Scope) -> bool:
    """Say whether the expression `site` is something other than data that code computes with.

    Examples are `self`, a function, `np.r_`, and the `a` in `len(a)` or `a.shape`. The search for a
    fix does not try adding steps such as `.T` or `/ 2` to these.
    """
    parent = site.parent.text if site.parent else ""
    if parent in (f"len({site.text})", f"{site.text}.shape", f"{site.text}.size"):
        return True
    seen = scope.seen(site.node)
    is_of_a_library = isinstance(site.node, ast.Attribute) and not site.children
    return site.text == "self" or is_of_a_library or bool(seen and seen.type in NOT_DATA)
