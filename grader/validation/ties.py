"""Looks for cases whose answer hangs on a tie, which right answers may break either way."""

import ast
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from grader.authoring.callee import Callee
from grader.authoring.case import Case
from grader.authoring.checks import Value
from grader.authoring.draw import draw_seeded
from grader.authoring.fault import Fault
from grader.runner.wrappers import OtherArguments
from grader.validation.rules import Validation
from grader.values import tree
from grader.values.arrays import is_numbers

_CASES_PER_CASE = 10  # drawn here, since hidden cases may have ties that the public ones lack
_ARRAY_ORDERS = ("argmin", "argmax", "argsort")
_BACKWARDS = """
def _backwards(name, values, axis=None, **named):
    import numpy
    values = numpy.asarray(values)
    if name == "argsort":
        axis, named = -1 if axis is None else axis, {"kind": "stable"}
    length = values.size if axis is None else values.shape[axis]
    return length - 1 - getattr(numpy.flip(values, axis), name)(axis, **named)
"""


def warnings(validation: Validation) -> Iterator[str]:
    maker, source = validation.whole_maker, validation.solutions.reference
    backwards = ast.unparse(_LastWins().visit(ast.parse(source)))
    with (
        maker.solution(source) as reference,
        maker.solution(_BACKWARDS + backwards) as other,
        np.errstate(all="ignore"),
    ):
        for task in validation.solutions.whole.graded:
            for check in (check for check in task.checks if isinstance(check, Value)):
                cases = draw_seeded(check.cases, _CASES_PER_CASE * check.count, "ties")
                tied = 0
                for inputs in cases:
                    right = reference.callee(task)
                    nudged = replace(right, remote=OtherArguments(right.remote, _nudged))
                    tied += _is_tied(check, Case(**inputs), right, [nudged, other.callee(task)])
                if tied:
                    yield (
                        f"{check.where}: in {tied} of {len(cases)} fresh cases, the answer to "
                        f"{check.id} hangs on a tie, which a right answer may break the other "
                        "way. Draw cases without ties, or state the rule in the handout."
                    )


def _is_tied(check: Value, case: Case, reference: Callee, variants: list[Callee]) -> bool:
    try:
        expected = check.expected(replace(reference, common_seed=True), case)
        answers = [check.observe(replace(one, common_seed=True), case) for one in variants]
    except Fault:
        return False
    return not all(check.accepts(answer, expected) for answer in answers)


def _nudged(arguments: list[Any]) -> Any:
    """By as much as rounding might. Equal numbers stay equal, and labels stay whole."""

    def nudge(leaf: Any) -> Any:
        if not is_numbers(leaf) or np.array_equal(leaf, leaf.round()):
            return leaf
        return leaf * (1 + 1e-12 * np.sin(1000 * leaf + 1))

    return tree.mapped(arguments, nudge)


class _LastWins(ast.NodeTransformer):
    """Wherever Python, NumPy or pandas would take the first of equals, takes the last."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        match node.func:
            case ast.Attribute(owner, name) if name in _ARRAY_ORDERS:
                is_module = getattr(owner, "id", "") in ("np", "numpy")
                arguments = [ast.Constant(name), *([] if is_module else [owner]), *node.args]
                return ast.Call(ast.Name("_backwards"), arguments, node.keywords)
            case ast.Attribute(owner, "idxmin" | "idxmax") if not (node.args or node.keywords):
                node.func.value = _around(owner, "({}).iloc[::-1]")
            case ast.Attribute(owner, "most_common"):
                node.func.value = _around(
                    owner, "(lambda c: type(c)(dict(reversed(c.items()))))({})"
                )
            case ast.Name("min" | "max" | "sorted") if node.keywords and len(node.args) == 1:
                node.args = [_around(node.args[0], "list({})[::-1]")]
        return node


def _around(inner: ast.expr, template: str) -> ast.expr:
    return ast.parse(template.format(ast.unparse(inner)), mode="eval").body
