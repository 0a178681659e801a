"""Lists edits to whole statements: what they assign to, whether they are there, and where."""

import ast
import itertools
from collections.abc import Iterable, Iterator

from grader.grading.feedback.outline import LOOPS, SourceStatement, assigned_by
from grader.grading.feedback.rewriting import StatementChange
from grader.grading.feedback.search.edits import (
    Edit,
    Rewrite,
    Scope,
    Slip,
    parsed,
    rewrites,
    swapped,
)
from grader.grading.feedback.search.operators import SYMBOLS
from grader.grading.feedback.search.replacements import other_indices
from grader.submission.names import blocks, children

_MOST_MOVED = 6  # statements at once


def restated(scope: Scope) -> Iterator[Edit]:
    """Yield possible fixes for the current statement: deleting it, rewriting it or moving it.

    A loop or an `if` is moved or deleted with all that is in it.
    """
    statement, node = scope.statement, scope.statement.node
    if node is statement.function.node:
        return
    removal = StatementChange("instead", node, [])
    yield Edit(Slip.EXTRA, statement, changes=[removal])
    yield from _as_edits(statement, _other_forms(scope))
    for arrival in [*_out_of_its_blocks(statement), *_among_its_neighbours(statement)]:
        yield Edit(Slip.POSITION, statement, changes=[removal, arrival])
    yield from _at_another_depth(statement)


def retargeted(scope: Scope) -> Iterator[Edit]:
    """Yield trial fixes that store a statement's value in a different variable or index.

    For example, `a[i] = x` may become `a[j] = x`.
    """
    statement, node = scope.statement, scope.statement.node
    texts: list[Rewrite] = []
    if isinstance(node, ast.Assign | ast.AugAssign) and node is not statement.function.node:
        symbol = SYMBOLS.get(type(node.op), "") if isinstance(node, ast.AugAssign) else ""
        for slip, target in _other_targets(scope):
            texts.append((slip, f"{target} {symbol}= {scope.text(node.value)}"))
    if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Tuple):
        for slip, targets in _other_unpackings(node.targets[0], scope):
            texts.append((slip, f"{', '.join(targets)} = {scope.text(node.value)}"))
    if isinstance(node, ast.Expr):
        for name, seen in scope.variables.items():
            if seen.shape != () or scope.shape(node.value) == ():
                texts.append((Slip.ASSIGNMENT, f"{name} = {scope.text(node.value)}"))
    yield from _as_edits(statement, texts)


def _as_edits(statement: SourceStatement, texts: Iterable[Rewrite]) -> Iterator[Edit]:
    """Yield a trial fix for each piece of code in `texts`: to replace `statement` with that code.

    Code that does not parse is skipped.
    """
    for slip, text in texts:
        try:
            new = parsed(text)
        except SyntaxError:
            continue
        yield Edit(slip, statement, changes=[StatementChange("instead", statement.node, new)])


def _other_forms(scope: Scope) -> Iterator[Rewrite]:
    match node := scope.statement.node:
        case ast.Assign(targets=[ast.Tuple(targets)]):
            names = [ast.unparse(target) for target in targets[:6]]
            for i, j in itertools.combinations(range(len(names)), 2):
                yield Slip.ORDER, f"{', '.join(swapped(names, i, j))} = {scope.text(node.value)}"
        case ast.Assign(targets=[target]):
            yield from _other_assignments(node, target, scope)
        case ast.AugAssign(target, operator):
            name, value = ast.unparse(target), scope.text(node.value)
            yield Slip.ASSIGNMENT, f"{name} = {value}"
            yield from rewrites(Slip.OPERATOR, (f"{name} {symbol}= {value}" for symbol in "+-*/"))
            yield Slip.SHARED, f"{name} = {name} {SYMBOLS.get(type(operator), '+')} ({value})"
        case ast.Expr(ast.Compare(left, [ast.Eq()], [right])):
            yield Slip.ASSIGNMENT, f"{scope.text(left)} = {scope.text(right)}"
        case ast.Expr(dropped):
            yield from _uses_for(dropped, scope)
        case ast.Return() | ast.Break() | ast.Continue() | ast.Pass():
            yield from _other_endings(scope)


def _other_assignments(node: ast.Assign, target: ast.expr, scope: Scope) -> Iterator[Rewrite]:
    name, value = ast.unparse(target), scope.text(node.value)
    if name in scope.variables or not isinstance(target, ast.Name):
        yield Slip.ASSIGNMENT, f"{name} += {value}"
        yield Slip.ASSIGNMENT, f"{name} -= {value}"
    if isinstance(node.value, ast.Name | ast.Attribute | ast.Subscript):
        yield Slip.ORDER, f"{value} = {name}"
    if isinstance(node.value, ast.Call) and isinstance(node.value.func, ast.Attribute):
        yield Slip.ASSIGNMENT, value  # as in `a = a.append(b)`


def _uses_for(dropped: ast.expr, scope: Scope) -> Iterator[Rewrite]:
    """Yield possible fixes for a statement that computes a value and then discards or prints it.

    Each fix assigns, returns or raises the value: `x + 1` gives `x = x + 1` and `return x + 1`, for
    example.
    """
    text = scope.text(dropped)
    sites = scope.statement.sites
    names = [site.text for site in sites if isinstance(site.node, ast.Name | ast.Subscript)]
    for name in dict.fromkeys(names):
        yield Slip.ASSIGNMENT, f"{name} = {text}"
    yield Slip.MISSING, f"return {text}"
    yield Slip.MISSING, f"raise {text}"
    if isinstance(dropped, ast.Call) and scope.text(dropped.func) == "print":
        printed = [item for item in dropped.args if not isinstance(item, ast.Constant)]
        yield Slip.MISSING, f"return {', '.join(map(scope.text, printed))}"


def _other_endings(scope: Scope) -> Iterator[Rewrite]:
    """Yield statements to try in place of a `return`, `break`, `continue` or `pass`.

    For example, `raise x` is tried in place of `return x`.
    """
    if scope.statement.loop:
        yield from rewrites(Slip.POSITION, ("break", "continue"))
    value = getattr(scope.statement.node, "value", None)
    if value is None:
        yield from rewrites(Slip.MISSING, (f"return {name}" for name in ["self", *scope.variables]))
        return
    yield Slip.MISSING, f"raise {scope.text(value)}"
    yield Slip.NAME, "return self"


def _other_targets(scope: Scope) -> Iterator[Rewrite]:
    """Yield possible corrections to the left side of an assignment, such as `x[0]` for `x`.

    Yield nothing if the statement assigns to more than one thing.
    """
    targets = assigned_by(scope.statement.node)
    if len(targets) != 1:
        return
    target, text = targets[0], ast.unparse(targets[0])
    if isinstance(target, ast.Subscript):
        owner = scope.text(target.value)
        yield Slip.INDEX, owner
        for index in other_indices(target, scope):
            yield Slip.INDEX, f"{owner}[{index}]"
        return
    if text in scope.variables and scope.variables[text].shape != ():
        for index in ["1:", "0", *scope.integers]:
            yield Slip.INDEX, f"{text}[{index}]"
    names = [f"self.{text}", f"{text}_", *scope.variables]
    if undefined := _undefined_name(scope):
        names = [undefined, f"self.{undefined}", *names]
    yield from rewrites(Slip.ASSIGNMENT, (name for name in names if name != text))


def _other_unpackings(targets: ast.Tuple, scope: Scope) -> Iterator[tuple[Slip, list[str]]]:
    """Yield other left-hand sides for an assignment like `a, b = …`, to try as fixes.

    Each has one name changed or dropped, or an extra `_` added. It comes with the kind of error
    that it would fix.
    """
    names = [ast.unparse(target) for target in targets.elts]
    others = list(scope.variables)
    if undefined := _undefined_name(scope):
        others.insert(0, undefined)
    for index, other in itertools.product(range(len(names)), others):
        if other not in names:
            yield Slip.ASSIGNMENT, [*names[:index], other, *names[index + 1 :]]
    for index in range(len(names)):
        yield Slip.EXTRA, names[:index] + names[index + 1 :]
        yield Slip.MISSING, [*names[: index + 1], "_", *names[index + 1 :]]


def _undefined_name(scope: Scope) -> str | None:
    """Return the undefined name that made the student's failing call raise, or None."""
    raised = scope.trace.outcome.raised
    return raised.name if raised else None


def _out_of_its_blocks(statement: SourceStatement) -> Iterator[StatementChange]:
    """Yield insertions that would put a statement outside the loop or `if` that contains it.

    A statement that ends its block is inserted after the loop or `if`, and one that begins its
    block is inserted before. To make a trial fix, the caller must also remove the original
    statement.
    """
    node, inner = statement.node, statement
    # A `break` or a `continue` has to stay inside its loop.
    limit = statement.loop if _leaves_a_loop([node]) else None
    while inner.parent and inner.parent.parent and inner.parent is not limit:
        if inner.block[-1] is not inner.node:
            if inner.block[0] is node:
                yield StatementChange("before", inner.parent.node, [node])
            return
        yield StatementChange("after", inner.parent.node, [node])
        inner = inner.parent


def _among_its_neighbours(statement: SourceStatement) -> Iterator[StatementChange]:
    """Yield a change that inserts `statement` at each nearby place where it may belong.

    If a loop or `if` is just above the statement, one place is the end of its body. Another is
    after the next statement. If the next statement is a loop, a third is the start of that loop's
    body.
    """
    node, block = statement.node, statement.block
    index = block.index(node)
    above = block[index - 1] if index else node
    while blocks(above):
        above = blocks(above)[-1][-1]
        yield StatementChange("after", above, [node])
    if index + 1 < len(block):
        below = block[index + 1]
        yield StatementChange("after", below, [node])
        if isinstance(below, LOOPS):
            yield StatementChange("before", below.body[0], [node])


def _at_another_depth(statement: SourceStatement) -> Iterator[Edit]:
    """Yield the edits that indent or dedent several statements together, from `statement` on."""
    following = statement.rest_of_block
    index = statement.block.index(statement.node)
    above = statement.block[index - 1] if index else None
    for count in range(1, min(len(following), _MOST_MOVED) + 1):
        run = [statement.node, *following[:count]]
        arrivals = []
        inner = above
        while inner and blocks(inner):
            inner = blocks(inner)[-1][-1]
            arrivals.append(StatementChange("after", inner, run))
        parent = statement.parent
        if parent and parent.parent and count == len(following) and not _leaves_a_loop(run):
            arrivals.append(StatementChange("after", parent.node, run))
        removals = [StatementChange("instead", node, []) for node in run]
        for arrival in arrivals:
            yield Edit(Slip.POSITION, statement, changes=[*removals, arrival])


def _leaves_a_loop(nodes: Iterable[ast.stmt]) -> bool:
    """Say whether these statements have a `break` or a `continue` for a loop around them."""
    for node in nodes:
        if isinstance(node, ast.Break | ast.Continue):
            return True
        inside = node.orelse if isinstance(node, LOOPS) else children(node)
        if _leaves_a_loop(inside):
            return True
    return False
