"""Describes an edit for the instructor, so that one slip is recognised in many students' code."""

import ast
import copy
from collections import Counter

from grader.grading.feedback.search.edits import Edit
from grader.result import Repair

# Functions that are only another way to write an operator.
_OPERATORS = {
    "dot": "MatMult",
    "matmul": "MatMult",
    "multiply": "Mult",
    "divide": "Div",
    "add": "Add",
    "subtract": "Sub",
    "power": "Pow",
    "transpose": "T",
}


def described(edit: Edit) -> Repair | None:
    """Return what an edit changes, or None if it moves, removes or rewrites whole statements."""
    if not edit.expression:
        return None
    try:
        before, after = _before_and_after(edit)
    except SyntaxError:  # A slice is no expression by itself.
        return None
    old, new = _operations(before), _operations(after)
    removed, added = " ".join(sorted(old - new)), " ".join(sorted(new - old))
    change = f"{removed} → {added}" if removed or added else edit.slip.name
    return Repair(ast.unparse(before), ast.unparse(after), change)


def _before_and_after(edit: Edit) -> tuple[ast.AST, ast.AST]:
    site = edit.site
    if site is None:
        return ast.parse(""), ast.parse(edit.expression)
    new = ast.parse(edit.expression, mode="eval").body
    if site.parent and isinstance(site.node, ast.Constant | ast.Name):
        # "1 in place of 0" says little, so the expression around it is given.
        return site.parent.node, copy.deepcopy(site.parent.node, {id(site.node): new})
    return site.node, new


def _operations(code: ast.AST) -> Counter[str]:
    """Count the operators, functions and constants in some code. Variables are left out."""
    found = []
    for node in ast.walk(code):
        if isinstance(node, ast.operator | ast.unaryop | ast.cmpop | ast.boolop | ast.Subscript):
            found.append(type(node).__name__)
        elif isinstance(node, ast.Attribute):
            found.append(_OPERATORS.get(node.attr, node.attr))
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            found.append(node.func.id)
        elif isinstance(node, ast.keyword):
            found.append(f"{node.arg}=")
        elif isinstance(node, ast.Constant):
            found.append(repr(node.value))
    return Counter(found)
