"""Edits to whole statements: what they assign to, whether they are there at all, and where."""

import ast
import itertools
from collections.abc import Iterator

from grader.grading.feedback.rewriting.outline import Statement, blocks_of, targets_of
from grader.grading.feedback.rewriting.programs import Change
from grader.grading.feedback.search import calls, operators
from grader.grading.feedback.search.edits import Edit, Rewrite, Slip
from grader.grading.feedback.search.replacements import other_indices
from grader.grading.feedback.search.scope import Scope

_LOOPS = (ast.For, ast.While)


def restated(scope: Scope) -> Iterator[Edit]:
    statement, node = scope.statement, scope.statement.node
    if blocks_of(node) or node is statement.function.node:
        return
    yield Edit(Slip.EXTRA, statement, changes=[Change("instead", node, [])])
    yield from _parsed(statement, _other_forms(scope))
    yield from _moved(statement)


def retargeted(scope: Scope) -> Iterator[Edit]:
    statement, node = scope.statement, scope.statement.node
    if isinstance(node, ast.Assign | ast.AugAssign) and node is not statement.function.node:
        symbol = operators.SYMBOLS.get(type(getattr(node, "op", node)), "")
        value = scope.text(node.value)
        forms = ((slip, f"{target} {symbol}= {value}") for slip, target in _other_targets(scope))
        yield from _parsed(statement, forms)
    if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Tuple):
        yield from _parsed(statement, _other_unpackings(node.targets[0], node.value, scope))
    if isinstance(node, ast.Expr):
        names = [
            name
            for name, at in scope.variables.items()
            if at.shape != () or scope.shape(node.value) == ()
        ]
        yield from _parsed(
            statement, ((Slip.ASSIGNMENT, f"{name} = {scope.text(node.value)}") for name in names)
        )


def _other_forms(scope: Scope) -> Iterator[Rewrite]:
    match node := scope.statement.node:
        case ast.Assign(targets=[ast.Tuple(targets)]):
            names = [ast.unparse(target) for target in targets[:6]]
            for i, j in itertools.combinations(range(len(names)), 2):
                yield (
                    Slip.ORDER,
                    f"{', '.join(calls.swapped(names, i, j))} = {scope.text(node.value)}",
                )
        case ast.Assign(targets=[target]):
            yield from _other_assignments(node, target, scope)
        case ast.AugAssign(target, operator):
            name, value = ast.unparse(target), scope.text(node.value)
            yield Slip.ASSIGNMENT, f"{name} = {value}"
            yield from ((Slip.OPERATOR, f"{name} {symbol}= {value}") for symbol in "+-*/")
            yield (
                Slip.SHARED,
                f"{name} = {name} {operators.SYMBOLS.get(type(operator), '+')} ({value})",
            )
        case ast.Expr(ast.Compare(left, [ast.Eq()], [right])):
            yield Slip.ASSIGNMENT, f"{scope.text(left)} = {scope.text(right)}"
        case ast.Expr(value):
            inner = [
                site.text
                for site in scope.statement.sites
                if isinstance(site.node, ast.Name | ast.Subscript)
            ]
            yield from (
                (Slip.ASSIGNMENT, f"{name} = {scope.text(value)}") for name in dict.fromkeys(inner)
            )
            yield Slip.MISSING, f"return {scope.text(value)}"
            yield Slip.MISSING, f"raise {scope.text(value)}"
            if isinstance(value, ast.Call) and scope.text(value.func) == "print":
                shown = [one for one in value.args if not isinstance(one, ast.Constant)]
                yield Slip.MISSING, f"return {', '.join(map(scope.text, shown))}"
        case ast.Return() | ast.Break() | ast.Continue() | ast.Pass():
            yield from _other_endings(scope)


def _other_assignments(node: ast.Assign, target: ast.expr, scope: Scope) -> Iterator[Rewrite]:
    name, value = ast.unparse(target), scope.text(node.value)
    if name in scope.variables or not isinstance(target, ast.Name):
        yield from ((Slip.ASSIGNMENT, f"{name} {symbol}= {value}") for symbol in "+-")
    if isinstance(node.value, ast.Name | ast.Attribute | ast.Subscript):
        yield Slip.ORDER, f"{value} = {name}"
    if isinstance(node.value, ast.Call) and isinstance(node.value.func, ast.Attribute):
        yield Slip.ASSIGNMENT, value  # as in `a = a.append(b)`


def _other_endings(scope: Scope) -> Iterator[Rewrite]:
    node = scope.statement.node
    if _loops_around(scope.statement):
        yield from ((Slip.POSITION, word) for word in ("break", "continue"))
    value = getattr(node, "value", None)
    if value is None:
        yield from ((Slip.MISSING, f"return {name}") for name in ["self", *scope.variables])
        return
    yield Slip.MISSING, f"raise {scope.text(value)}"
    yield Slip.NAME, "return self"


def _other_targets(scope: Scope) -> Iterator[Rewrite]:
    targets = list(targets_of(scope.statement.node))
    if len(targets) != 1:
        return
    target, text = targets[0], ast.unparse(targets[0])
    if isinstance(target, ast.Subscript):
        owner = scope.text(target.value)
        yield Slip.INDEX, owner
        yield from ((Slip.INDEX, f"{owner}[{index}]") for index in other_indices(target, scope))
        return
    if scope.variables.get(text) and scope.variables[text].shape != ():
        for index in ["1:", "0", *scope.integers]:
            yield Slip.INDEX, f"{text}[{index}]"
    raised = scope.look.outcome.raised
    unset = [raised.name, f"self.{raised.name}"] if raised and raised.name else []
    for name in [*unset, f"self.{text}", f"{text}_", *scope.variables]:
        if name != text:
            yield Slip.ASSIGNMENT, name


def _other_unpackings(targets: ast.Tuple, value: ast.expr, scope: Scope) -> Iterator[Rewrite]:
    names, raised = [ast.unparse(target) for target in targets.elts], scope.look.outcome.raised
    others = [*([raised.name] if raised and raised.name else []), *scope.variables]
    for index, other in itertools.product(range(len(names)), others):
        if other not in names:
            changed = [*names[:index], other, *names[index + 1 :]]
            yield Slip.ASSIGNMENT, f"{', '.join(changed)} = {scope.text(value)}"
    for index, name in enumerate(names):
        yield Slip.EXTRA, f"{', '.join(names[:index] + names[index + 1 :])} = {scope.text(value)}"
        yield (
            Slip.MISSING,
            f"{', '.join([*names[:index], name, '_', *names[index + 1 :]])} = {scope.text(value)}",
        )


def _moved(statement: Statement) -> Iterator[Edit]:
    node, gone = statement.node, Change("instead", statement.node, [])
    is_jump = isinstance(node, ast.Break | ast.Continue)
    for there in _other_positions(statement, _loops_around(statement)[:1] if is_jump else []):
        yield Edit(Slip.POSITION, statement, changes=[gone, there])


def _other_positions(statement: Statement, within: list[Statement]) -> Iterator[Change]:
    node, block = statement.node, statement.block
    index, inner = block.index(node), statement
    # Out of the blocks that it ends or begins.
    while inner.parent and inner.parent.parent and inner.parent not in within:
        if inner.block[-1] is inner.node or (inner is statement and index == 0):
            yield Change(
                "after" if inner.block[-1] is inner.node else "before", inner.parent.node, [node]
            )
        if inner.block[-1] is not inner.node:
            break
        inner = inner.parent
    # Into the end of the block above it, or the start of the one below.
    above = block[index - 1] if index else node
    while blocks_of(above):
        above = blocks_of(above)[-1][-1]
        yield Change("after", above, [node])
    for below in block[index + 1 : index + 2]:
        yield Change("after", below, [node])
        if isinstance(below, _LOOPS):
            yield Change("before", below.body[0], [node])


def _loops_around(statement: Statement) -> list[Statement]:
    loops, outer = [], statement.parent
    while outer and not isinstance(outer.node, ast.FunctionDef):
        loops += [outer] * isinstance(outer.node, _LOOPS)
        outer = outer.parent
    return loops


def _parsed(statement: Statement, forms: Iterator[Rewrite]) -> Iterator[Edit]:
    for slip, text in forms:
        try:
            new = ast.parse(text).body
        except SyntaxError:
            continue
        yield Edit(slip, statement, changes=[Change("instead", statement.node, new)])
