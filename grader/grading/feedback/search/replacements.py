"""Lists what else a student may have meant by an expression. These are the commonest slips."""

import ast
import itertools
import re
from collections.abc import Iterator

from grader.grading.feedback.outline import Site
from grader.grading.feedback.search import calls, operators
from grader.grading.feedback.search.edits import Rewrite, Scope, Slip, rewrites, swapped

_INDICES = ("0", "1", "-1", ":", "1:", ":-1", "::-1")
_EINSUM = re.compile(r"[a-z,]{1,16}->[a-z]{0,6}")


def replacements(site: Site, scope: Scope) -> Iterator[Rewrite]:
    """Yield expressions that the student may have meant instead of the expression `site`."""
    match node := site.node:
        case ast.BinOp():
            yield from operators.of_arithmetic(node, scope, scope.shape(node))
            yield from operators.regrouped(node, scope)
            yield from calls.brackets_moved(node, scope)
        case ast.UnaryOp(ast.USub(), operand):
            yield Slip.SIGN, scope.text(operand)
            yield Slip.BRACKETS, f"-{scope.text(operand)}"
        case ast.UnaryOp(_, operand):
            yield Slip.CONDITION, scope.text(operand)
        case ast.Call():
            yield from calls.of_call(node, scope)
            yield from calls.brackets_moved(node, scope)
        case ast.Compare():
            yield from operators.of_comparison(node, scope)
        case ast.BoolOp():
            yield from operators.of_logic(node, scope)
        case ast.Constant():
            yield from _of_constant(node.value, scope)
        case ast.Subscript():
            yield from _of_subscript(node, scope)
        case _:
            yield from _of_the_rest(node, scope)
    yield from rewrites(Slip.NAME, _other_variables(site, scope))
    yield from rewrites(Slip.START, _starting_values(site, scope))


def other_indices(node: ast.Subscript, scope: Scope) -> Iterator[str]:
    """Yield other indices to try between the square brackets of `node`, as source code.

    For `a[i, j]`, they include "j, i", "i, :" and "i".
    """
    nodes = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    parts = [scope.text(part) for part in nodes]
    yield ", ".join(parts[::-1])
    yield ", ".join([":", *parts])
    for i, part in enumerate(nodes):
        for other in _other_slices(part, scope):
            yield ", ".join([*parts[:i], other, *parts[i + 1 :]])
        if len(parts) > 1:
            yield ", ".join(parts[:i] + parts[i + 1 :])


def _of_the_rest(node: ast.expr, scope: Scope) -> Iterator[Rewrite]:
    match node:
        case ast.Name(name):
            yield from rewrites(Slip.NAME, scope.near_names(name))
            if name in ("int", "float"):
                yield from rewrites(Slip.TYPE, calls.siblings(name))
        case ast.Attribute(owner, name):
            if (seen := scope.seen(node)) and seen.type.endswith("method"):
                yield Slip.NOT_CALLED, f"{scope.text(node)}()"
            yield Slip.EXTRA, scope.text(owner)
            for other in [*scope.near_names(name), *calls.siblings(name)]:
                yield Slip.FUNCTION, f"{scope.bracketed(owner)}.{other}"
        case ast.Tuple() | ast.List():
            yield from _of_sequence(node, scope)
        case ast.IfExp():
            test, body, other = map(scope.bracketed, (node.test, node.body, node.orelse))
            yield Slip.ORDER, f"{other} if {test} else {body}"


def _other_variables(site: Site, scope: Scope) -> Iterator[str]:
    """Yield code to try in place of the student's expression `site`, such as `y` or `len(X)`.

    Each item is a variable or an array's length. Yield nothing unless `site` is itself a variable,
    or gives an integer that could be a length.
    """
    seen = scope.seen(site.node)
    is_size = seen and seen.type == "int" and not isinstance(site.node, ast.BinOp | ast.Constant)
    is_attribute = isinstance(site.node, ast.Attribute) and site.text.startswith("self.")
    if not (isinstance(site.node, ast.Name) or is_attribute or is_size) or site.text == "self":
        return
    may_be_anything = scope.is_misshapen and isinstance(site.statement.node, ast.Return)
    for name, other in scope.variables.items():
        if seen is None or may_be_anything or (other.shape == ()) == (seen.shape == ()):
            yield name
    if is_size or seen is None:
        yield from scope.sizes


def _starting_values(site: Site, scope: Scope) -> Iterator[str]:
    """Yield other starting values to try for a variable, such as 0 in place of `total = 1`.

    This applies only if another statement of the function updates the variable.
    """
    statement, seen = site.statement, scope.seen(site.node)
    if site.parent or not seen or not isinstance(statement.node, ast.Assign) or not statement.made:
        return
    set_elsewhere: set[str] = set()
    for other in statement.function.statements:
        if other is not statement:
            set_elsewhere.update(made.text for made in other.made)
    if statement.made[0].text not in set_elsewhere:
        return
    if seen.shape is None:
        yield "[]"
    elif not seen.shape:
        yield from ("0", "1", "numpy.inf", "-numpy.inf")
    else:
        yield f"numpy.zeros(numpy.shape({site.text}))"
        yield f"numpy.ones(numpy.shape({site.text}))"
        yield from (f"numpy.array({name}, float)" for name in scope.of_shape(seen.shape))


def _of_constant(value: object, scope: Scope) -> Iterator[Rewrite]:
    if isinstance(value, bool):
        yield Slip.CONSTANT, repr(not value)
    elif isinstance(value, int | float):
        others = [value + 1, value - 1, -value, 0, 1, 2, 0.5, value * 2, value / 2]
        others.append(float(value) if isinstance(value, int) else 1 - value)
        yield from rewrites(Slip.CONSTANT, (f"({other!r})" for other in others))
        yield from rewrites(Slip.NAME, scope.numbers + scope.sizes + scope.generators)
    elif isinstance(value, str) and _EINSUM.fullmatch(value):
        yield from rewrites(Slip.INDEX, map(repr, _other_einsums(value)))
    elif isinstance(value, str):
        yield from rewrites(Slip.CONSTANT, map(repr, [*calls.siblings(value), *scope.strings]))
        yield from rewrites(Slip.NAME, scope.of_type("str"))


def _other_einsums(text: str) -> Iterator[str]:
    """Yield the subscripts of an `einsum` with one letter dropped, changed, moved or added."""
    letters = sorted(set(text) - set(",->"))
    for i, letter in enumerate(text):
        if letter not in letters:
            continue
        yield from (text[:i] + other + text[i + 1 :] for other in ("", *letters))
        if text[i + 1 : i + 2] in letters:
            yield text[:i] + text[i + 1] + letter + text[i + 2 :]
    yield from (text + other for other in letters)


def _of_sequence(node: ast.Tuple | ast.List, scope: Scope) -> Iterator[Rewrite]:
    items = [scope.text(item) for item in node.elts[:8]]
    if len(items) < 2:
        return
    form = "({},)" if isinstance(node, ast.Tuple) else "[{}]"
    for i, j in itertools.combinations(range(len(items)), 2):
        yield Slip.ORDER, form.format(", ".join(swapped(items, i, j)))
    for i, item in enumerate(items):
        yield Slip.EXTRA, form.format(", ".join(items[:i] + items[i + 1 :]))
        yield Slip.EXTRA, item


def _of_subscript(node: ast.Subscript, scope: Scope) -> Iterator[Rewrite]:
    value = scope.bracketed(node.value)
    yield Slip.INDEX, value
    yield Slip.BRACKETS, f"{value}({scope.text(node.slice)})"
    for index in other_indices(node, scope):
        yield Slip.INDEX, f"{value}[{index}]"


def _other_slices(node: ast.expr, scope: Scope) -> Iterator[str]:
    """Yield possible corrections to one index or slice, such as `i:` or `:i` in place of `i`."""
    if not isinstance(node, ast.Slice):
        if scope.shape(node) == ():
            yield from (f"{scope.text(node)}:", f":{scope.text(node)}", ":")
        return
    low = scope.bracketed(node.lower) if node.lower else ""
    high = scope.bracketed(node.upper) if node.upper else ""
    yield from _INDICES
    yield from (f"{high}:{low}", f"{low}:", f":{high}")
    if low and high:
        yield from (low, f"{low}:{low} + {high}")
    elif end := low or high:
        yield from (end, f"-{end}:", f":-{end}")
    else:
        for name in scope.integers:
            yield from (name, f":{name}")
        yield from scope.selections
