"""Rewrites a solution so that wherever it would take the first of equals, it takes the last."""

import ast

_ARRAY_ORDERS = ("argmin", "argmax", "argsort")
_OTHER_WAY = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}

# Numbers that differ by rounding alone count as equal: another formula might order them otherwise.
_HELPERS = """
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


def last_wins(source: str) -> str | None:
    """None if it makes no choice among equals that can be seen."""
    module = ast.parse(source)
    before = ast.unparse(module)
    if ast.unparse(_LastWins().visit(module)) == before:
        return None
    future = [one for one in module.body if getattr(one, "module", "") == "__future__"]
    rest = [one for one in module.body if one not in future]
    module.body = future + ast.parse(_HELPERS).body + rest
    return ast.unparse(module)


class _LastWins(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        match node.func:
            case ast.Attribute(owner, name) if name in _ARRAY_ORDERS:
                is_module = getattr(owner, "id", "") in ("np", "numpy")
                arguments = [ast.Constant(name), *([] if is_module else [owner]), *node.args]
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
        """`if cost < best: best = cost`, by which a loop keeps the best so far."""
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
    """Whether it stores `new` where `best` is read from, alone or in a tuple."""
    for statement in branch.body:
        if isinstance(statement, ast.Assign) and ast.unparse(new) in _parts(statement.value):
            holder = best.value if isinstance(best, ast.Subscript) else best
            if _parts(statement.targets[0]) & {ast.unparse(best), ast.unparse(holder)}:
                return True
    return False


def _parts(node: ast.expr) -> set[str]:
    return {ast.unparse(part) for part in getattr(node, "elts", [node])}


def _around(inner: ast.expr, template: str) -> ast.expr:
    return ast.parse(template.format(ast.unparse(inner)), mode="eval").body
