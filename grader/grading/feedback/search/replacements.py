"""What else a student may have meant by an expression: the commonest slips."""

import ast
import itertools
import re
from collections.abc import Iterator

from grader.grading.feedback.rewriting.outline import Site
from grader.grading.feedback.search import calls, operators
from grader.grading.feedback.search.edits import Rewrite, Slip
from grader.grading.feedback.search.scope import Scope

_INDICES = ("0", "1", "-1", ":", "1:", ":-1", "::-1")


def replacements(site: Site, scope: Scope) -> Iterator[Rewrite]:
    match node := site.node:
        case ast.BinOp():
            yield from operators.of_arithmetic(node, scope)
            yield from operators.regrouped(node, scope)
            yield from calls.brackets_moved(node, scope)
        case ast.UnaryOp():
            yield (
                Slip.SIGN if isinstance(node.op, ast.USub) else Slip.CONDITION,
                scope.text(node.operand),
            )
            yield from operators.regrouped(node, scope)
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
    yield from _variables(site, scope)
    yield from _starting_values(site, scope)


def _of_the_rest(node: ast.expr, scope: Scope) -> Iterator[Rewrite]:
    raised = scope.look.outcome.raised
    name = getattr(node, "attr", None) or getattr(node, "id", "")
    near = [raised.near] if raised and raised.near and raised.name == name else []
    match node:
        case ast.Name():
            yield from ((Slip.NAME, other) for other in near)
            yield from (
                (Slip.TYPE, other) for other in calls.siblings(name) if name in ("int", "float")
            )
        case ast.Attribute():
            yield Slip.EXTRA, scope.text(node.value)
            for other in [*near, *calls.siblings(name)]:
                yield Slip.FUNCTION, f"({scope.text(node.value)}).{other}"
        case ast.Tuple() | ast.List():
            yield from _of_sequence(node, scope)
        case ast.IfExp():
            test, body, other = map(scope.text, (node.test, node.body, node.orelse))
            yield Slip.ORDER, f"({other}) if ({test}) else ({body})"


def _variables(site: Site, scope: Scope) -> Iterator[Rewrite]:
    """Another of the same sort, in place of a variable or a size."""
    seen = scope.seen(site.node)
    is_size = seen and seen.type == "int" and not isinstance(site.node, ast.BinOp | ast.Constant)
    is_attribute = isinstance(site.node, ast.Attribute) and site.text.startswith("self.")
    if not (isinstance(site.node, ast.Name) or is_attribute or is_size) or site.text == "self":
        return
    for name, other in scope.variables.items():
        if seen is None or (other.shape == ()) == (seen.shape == ()):
            yield Slip.NAME, name
    if is_size or seen is None:
        yield from ((Slip.NAME, size) for size in scope.sizes)


def _starting_values(site: Site, scope: Scope) -> Iterator[Rewrite]:
    """For a variable that is set here, and built up later."""
    statement, seen = site.statement, scope.seen(site.node)
    if site.parent or not seen or not isinstance(statement.node, ast.Assign) or not statement.made:
        return
    name = statement.made[0].text
    others = [one for one in statement.function.statements if one is not statement]
    if all(made.text != name for one in others for made in one.made):
        return
    if seen.shape is None:
        yield Slip.START, "[]"
    elif not seen.shape:
        yield from ((Slip.START, other) for other in ("0", "1", "numpy.inf", "-numpy.inf"))
    else:
        yield from (
            (Slip.START, f"numpy.{fill}(numpy.shape({site.text}))") for fill in ("zeros", "ones")
        )
        alike = [one for one, at in scope.variables.items() if at.shape == seen.shape]
        yield from ((Slip.START, f"numpy.array({one}, float)") for one in alike)


def _of_constant(value: object, scope: Scope) -> Iterator[Rewrite]:
    if isinstance(value, bool):
        yield Slip.CONSTANT, repr(not value)
    elif isinstance(value, int | float):
        others = [value + 1, value - 1, -value, 0, 1, 2, 0.5, value * 2, value / 2]
        others += [float(value) if isinstance(value, int) else 1 - value]
        yield from ((Slip.CONSTANT, f"({other!r})") for other in others)
        yield from ((Slip.NAME, name) for name in scope.numbers + scope.sizes + scope.generators)
    elif isinstance(value, str) and re.fullmatch(r"[a-z,]{1,16}->[a-z]{0,6}", value):
        yield from ((Slip.INDEX, repr(other)) for other in _other_subscripts(value))
    elif isinstance(value, str):
        others_named = [*calls.siblings(value), *scope.strings]
        yield from ((Slip.CONSTANT, repr(other)) for other in others_named)
        yield from ((Slip.NAME, name) for name, at in scope.variables.items() if at.type == "str")


def _other_subscripts(text: str) -> Iterator[str]:
    """For `einsum`."""
    letters = sorted(set(text) - set(",->"))
    for i in (i for i, one in enumerate(text) if one in letters):
        yield from (text[:i] + other + text[i + 1 :] for other in ("", *letters))
        if text[i + 1 : i + 2] in letters:
            yield text[:i] + text[i + 1] + text[i] + text[i + 2 :]
    yield from (text + other for other in letters)


def _of_sequence(node: ast.Tuple | ast.List, scope: Scope) -> Iterator[Rewrite]:
    items = [scope.text(item) for item in node.elts[:8]]
    form = "({},)" if isinstance(node, ast.Tuple) else "[{}]"
    for i, j in itertools.combinations(range(len(items)), 2):
        yield Slip.ORDER, form.format(", ".join(calls.swapped(items, i, j)))
    for i, item in enumerate(items if len(items) > 1 else ()):
        yield Slip.EXTRA, form.format(", ".join(items[:i] + items[i + 1 :]))
        yield Slip.EXTRA, item


def _of_subscript(node: ast.Subscript, scope: Scope) -> Iterator[Rewrite]:
    value = f"({scope.text(node.value)})"
    yield Slip.INDEX, value
    yield Slip.BRACKETS, f"{value}({scope.text(node.slice)})"
    yield from ((Slip.INDEX, f"{value}[{index}]") for index in other_indices(node, scope))


def other_indices(node: ast.Subscript, scope: Scope) -> Iterator[str]:
    nodes = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    parts = [scope.text(part) for part in nodes]
    yield ", ".join(parts[::-1])
    yield ", ".join([":", *parts])
    for i, part in enumerate(nodes):
        for other in _other_slices(part, scope):
            yield ", ".join([*parts[:i], other, *parts[i + 1 :]])
        if len(parts) > 1:
            yield ", ".join(parts[:i] + parts[i + 1 :])


def _other_slices(node: ast.expr, scope: Scope) -> Iterator[str]:
    if not isinstance(node, ast.Slice):
        if scope.shape(node) == ():
            yield from (f"{scope.text(node)}:", f":{scope.text(node)}", ":")
        return
    low, high = (f"({scope.text(end)})" if end else "" for end in (node.lower, node.upper))
    yield from _INDICES
    yield from (f"{high}:{low}", f"{low}:", f":{high}", low or high or "0")
    if low and high:
        yield f"{low}:{low} + {high}"
    if bool(low) != bool(high):
        yield from (f"-{low or high}:", f":-{low or high}")
    for name in scope.integers if not (low or high) else ():
        yield from (name, f":{name}")
    yield from scope.selections if not (low or high) else ()
