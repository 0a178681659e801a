"""Finds the cases whose answer hangs on a tie, which right answers may break either way.

There are two signs of a tie. The reference's answer jumps when its inputs move by a rounding error,
or it changes when the reference is rewritten to take the last of equals in place of the first.
"""

import ast
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from grader.authoring.keys.maker import KeyMaker
from grader.authoring.keys.solution import Solution
from grader.checks.assignment import Assignment
from grader.checks.case import Case
from grader.checks.check import Expected, Value
from grader.checks.draw import Inputs
from grader.checks.failure import CallFault
from grader.checks.key import Suite
from grader.checks.layout import Sources
from grader.checks.proxy import FunctionProxy
from grader.checks.task import Task
from grader.runner.remote import OtherArguments
from grader.values import tree
from grader.values.arrays import is_numbers
from grader.values.scale import Scales
from grader.values.tensors import TensorData

Drawn = dict[str, list[Inputs]]  # by check id
_Variant = Callable[[Task, float | None], FunctionProxy]  # is given a check's seconds

_ARRAY_ORDERS = ("argmin", "argmax", "argsort")
_OTHER_WAY = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}

# Numbers that differ by rounding alone count as equal: another formula might order them otherwise.
_LAST_WINS_CODE = """
def _coarse(value):
    import numpy
    if isinstance(value, tuple):
        return tuple(map(_coarse, value))
    if isinstance(value, (float, numpy.ndarray)) and numpy.asarray(value).dtype == float:
        fraction, exponent = numpy.frexp(value)
        return numpy.ldexp(numpy.round(fraction * 2**36), exponent - 36)
    return value

def _array_order(name, values, axis=None, **named):
    import numpy
    values = _coarse(numpy.asarray(values))
    if name == "argsort":
        axis, named = -1 if axis is None else axis, {"kind": "stable"}
    length = values.size if axis is None else values.shape[axis]
    return length - 1 - getattr(numpy.flip(values, axis), name)(axis, **named)

def _item_order(choose, items, key=None, **named):
    def score(item):
        rank = key(item) if key else item
        # In (distance, index), the index is there to be carried along.
        is_scored = isinstance(rank, tuple) and rank and isinstance(rank[0], float)
        return _coarse(rank[0] if is_scored and not key else rank)
    return choose(list(items)[::-1], key=score, **named)
"""


def without_ties(
    assignment: Assignment, maker: KeyMaker, source: Sources, drawn: Drawn, public: Suite
) -> Drawn:
    """Return the cases in `drawn`, without those whose answer depends on how a tie is broken.

    `source` is the reference's code. Answers are compared with the tolerances in `public`.
    """
    kept, backwards = dict(drawn), {path: _last_wins(text) or text for path, text in source.items()}
    with ExitStack() as stack, np.errstate(all="ignore"):
        reference = stack.enter_context(maker.solution(source))
        variants: list[_Variant] = [partial(_on_nudged_inputs, reference)]
        if backwards != source:
            variants.append(stack.enter_context(maker.solution(backwards)).proxy)
        for task, variant in product(assignment.graded, variants):
            for check in task.checks:
                if isinstance(check, Value) and check.id in drawn:
                    cases, scales = kept[check.id], public[check.id].scales_in_force
                    with maker.authors_code(check):
                        kept[check.id] = _agreed(task, check, cases, scales, reference, variant)
    return kept


def _agreed(
    task: Task,
    check: Value,
    cases: list[Inputs],
    scales: Scales,
    reference: Solution,
    variant: _Variant,
) -> list[Inputs]:
    """Return the cases on which the check still passes when ties are broken another way.

    `variant` makes a proxy for a copy of the reference that breaks ties differently. `scales` holds
    the tolerances that the check uses for answers close to zero.
    """
    agreed: list[Inputs] = []
    for number, inputs in enumerate(cases):
        right = replace(reference.proxy(task, check.seconds), common_seed=True)
        other, case = replace(variant(task, check.seconds), common_seed=True), Case(**inputs)
        try:
            expected = Expected(check.expected(right, case), scales)
            if not check.accepts(check.observe(other, case), expected):
                continue
        except CallFault as fault:
            if fault.status == "timeout":  # The change made a loop endless.
                return agreed + cases[number:]
        agreed.append(inputs)
    return agreed


def _on_nudged_inputs(reference: Solution, task: Task, seconds: float | None) -> FunctionProxy:
    """Make a proxy that calls the reference with its arguments changed very slightly.

    The changes are about the size of a rounding error, and so reveal cases whose answer depends on
    rounding.
    """
    proxy = reference.proxy(task, seconds)
    return replace(proxy, remote=OtherArguments(proxy.remote, _nudged))


def _nudged(arguments: list[Any]) -> Any:
    """Return a call's arguments, with each number in a float array changed by a tiny fraction.

    The fraction is at most 1e-12. Numbers that were equal stay equal. Arrays of whole numbers, such
    as class labels, are unchanged.
    """

    def nudge(leaf: Any) -> Any:
        if isinstance(leaf, TensorData):
            return leaf  # A copy would be another tensor than the one that an optimiser holds.
        if not is_numbers(leaf) or np.array_equal(leaf, leaf.round()):
            return leaf
        return leaf * (1 + 1e-12 * np.sin(1000 * leaf + 1))

    return tree.mapped(arguments, nudge)


def _last_wins(source: str) -> str | None:
    """Rewrite a solution's code to break ties the other way: `argmin` then picks the last minimum.

    Return None if the code has nothing to rewrite.
    """
    module = ast.parse(source)
    before = ast.unparse(module)
    if ast.unparse(_LastWins().visit(module)) == before:
        return None
    future = [node for node in module.body if getattr(node, "module", "") == "__future__"]
    rest = [node for node in module.body if node not in future]
    module.body = future + ast.parse(_LAST_WINS_CODE).body + rest
    return ast.unparse(module)


class _LastWins(ast.NodeTransformer):
    """Rewrites code that picks a least or greatest item, so that a tie goes to the last item."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        """Rewrite a call such as `argmin`, `idxmax` or `sorted` to break ties the opposite way."""
        self.generic_visit(node)
        match node.func:
            case ast.Attribute(owner, name) if name in _ARRAY_ORDERS:
                arguments = [ast.Constant(name), *node.args]
                if getattr(owner, "id", "") not in ("np", "numpy"):  # It is an array's method.
                    arguments.insert(1, owner)
                return ast.Call(ast.Name("_array_order"), arguments, node.keywords)
            case ast.Attribute(owner, "idxmin" | "idxmax") if not (node.args or node.keywords):
                node.func.value = _around(owner, "({}).iloc[::-1]")
            case ast.Attribute(owner, "most_common"):
                node.func.value = _around(
                    owner, "(lambda c: type(c)(dict(reversed(c.items()))))({})"
                )
            case ast.Name("min" | "max" | "sorted") if len(node.args) == 1:
                return ast.Call(ast.Name("_item_order"), [node.func, *node.args], node.keywords)
        return node

    def visit_If(self, node: ast.If) -> ast.AST:
        """Make a search for the best item break ties the other way, by swapping `<` and `<=`.

        This applies to code such as `if cost < best: best = cost`.
        """
        self.generic_visit(node)
        for test in ast.walk(node.test):
            match test:
                case ast.Compare(left, [order], [right]) if type(order) in _OTHER_WAY:
                    if _records(node, left, right) or _records(node, right, left):
                        test.ops = [_OTHER_WAY[type(order)]()]
                        test.left = _around(left, "_coarse({})")
                        test.comparators = [_around(right, "_coarse({})")]
        return node


def _records(branch: ast.If, new: ast.expr, best: ast.expr) -> bool:
    """Say whether the body of an `if` assigns `new` to `best`, alone or as part of a tuple.

    An example is `if cost < best: best, index = cost, i`, where `new` is `cost`.
    """
    for statement in branch.body:
        if isinstance(statement, ast.Assign) and ast.unparse(new) in _parts(statement.value):
            holder = best.value if isinstance(best, ast.Subscript) else best
            if _parts(statement.targets[0]) & {ast.unparse(best), ast.unparse(holder)}:
                return True
    return False


def _parts(node: ast.expr) -> set[str]:
    """Return the source text of each item in a tuple or list expression.

    Any other expression counts as a single item.
    """
    return {ast.unparse(part) for part in getattr(node, "elts", [node])}


def _around(inner: ast.expr, template: str) -> ast.expr:
    """Return the expression `template`, with its `{}` replaced by the expression `inner`."""
    return ast.parse(template.format(ast.unparse(inner)), mode="eval").body
