"""Lists the statements that a student may have left out: a return, a break, a guard, an update."""

import ast
import itertools
from collections.abc import Iterator

from grader.grading.feedback.outline import SourceStatement
from grader.grading.feedback.rewriting import StatementChange
from grader.grading.feedback.search.edits import Edit, Scope, Side, Slip, insertion, parsed
from grader.submission.names import blocks

_JUMPS = (ast.Return, ast.Raise, ast.Break, ast.Continue)
_PLAIN_RESULTS = ("0", "False", "True", "[]")
_SIZED = ("list", "tuple", "str", "dict", "set", "ndarray", "DataFrame", "Series")
_MOST_NAMES = 6
_MOST_RESULTS = 3  # that are tried in every order


def missing_statements(scope: Scope) -> Iterator[Edit]:
    """Yield the edits that add a `return` or a guard beside a statement, or that repeat it."""
    statement = scope.statement
    if statement.node is statement.function.node:  # A lambda has no room for one.
        return
    if _ends_an_if(statement):
        made = [site.text for site in statement.made]
        for name in made or list(scope.afterwards.variables)[:_MOST_NAMES]:
            yield insertion(statement, "after", f"return {name}")
    yield from _guards(scope)
    if statement.loop and statement.made and not blocks(statement.node):
        # What a loop does for each group, it may have to do once more for the last.
        again = StatementChange("after", statement.loop.node, [statement.node])
        yield Edit(Slip.STEP_AFTER, statement.loop, changes=[again])


def missing_endings(scope: Scope) -> Iterator[Edit]:
    """Yield the edits that end an `if` with a `break`, or a function with a `return`."""
    statement = scope.statement
    if statement.loop and _ends_an_if(statement):
        yield insertion(statement, "after", "break")
        yield insertion(statement, "after", "continue")
    if statement is scope.trace.run_off(statement.function):
        for result in _results(scope.afterwards):
            yield insertion(statement, "after", f"return {result}")


def missing_updates(scope: Scope) -> Iterator[Edit]:
    """Yield the edits that add an update, such as `lowest = loss`, to a block within a loop.

    Each changes a variable that is set before the loop, and that the loop never changes.
    """
    statement, loop = scope.statement, scope.statement.loop
    if loop is None or statement.rest_of_block:
        return
    side: Side = "before" if isinstance(statement.node, _JUMPS) else "after"
    changed: list[str] = []
    begun: list[str] = []
    for other in statement.function.statements:
        if other is loop or loop in other.ancestors:
            changed += [site.text for site in other.made]
        elif other.node.lineno < loop.node.lineno:
            begun += [site.text for site in other.made]
    variables = scope.afterwards.variables
    fresh = [name for name in variables if name in changed][:_MOST_NAMES]
    for stale in variables:
        if stale in begun and stale not in changed:
            for code in _updates(stale, fresh, scope.afterwards):
                yield insertion(statement, side, code)


def _updates(stale: str, fresh: list[str], scope: Scope) -> Iterator[str]:
    """Yield the statements that might bring the variable `stale` up to date from the `fresh`."""
    seen = scope.variables[stale]
    if seen.type == "list":
        yield from (f"{stale}.append({name})" for name in fresh)
        return
    if seen.type == "int":
        yield from (f"{stale} += 1", f"{stale} -= 1")
    if seen.type == "bool":
        yield f"{stale} = not {stale}"
    for name in fresh:
        if scope.variables[name].shape == seen.shape:
            yield f"{stale} = {name}"
            yield f"{stale} = {stale} + {name}"
        elif seen.shape:
            yield from (f"{stale}[{counter}] = {name}" for counter in scope.counters)


def _ends_an_if(statement: SourceStatement) -> bool:
    """Say whether a statement is the last in a block of an `if`, and lets the code run on."""
    is_in_an_if = statement.parent is not None and isinstance(statement.parent.node, ast.If)
    return is_in_an_if and not (statement.rest_of_block or isinstance(statement.node, _JUMPS))


def _results(scope: Scope) -> Iterator[str]:
    """Yield what a function might have been meant to return."""
    names = list(scope.variables)
    if len(scope.returns) > 1:
        yield ", ".join(scope.returns)
        if len(scope.returns) <= _MOST_RESULTS:
            orders = itertools.permutations(names[:_MOST_NAMES], len(scope.returns))
            yield from map(", ".join, orders)
    yield from (*names, "self", *_PLAIN_RESULTS, *scope.sizes)


def _guards(scope: Scope) -> Iterator[Edit]:
    """Yield the edits that keep an empty or zero value from reaching a statement."""
    statement = scope.statement
    is_first = statement is statement.function.statements[0]
    is_return = isinstance(statement.node, ast.Return)
    if not (is_first or is_return or statement.loop or statement is scope.trace.raising):
        return
    for name, is_empty in _emptiness(scope):
        if statement.loop and _reads(statement, name):
            [guard] = parsed(f"if {is_empty}: pass")
            assert isinstance(guard, ast.If)
            skipped = ast.copy_location(ast.If(guard.test, guard.body, [statement.node]), guard)
            change = StatementChange("instead", statement.node, [skipped])
            yield Edit(Slip.STEP_BEFORE, statement, changes=[change])
        elif not statement.loop:
            for result in (*_PLAIN_RESULTS, name):
                yield insertion(statement, "before", f"if {is_empty}: return {result}")


def _emptiness(scope: Scope) -> Iterator[tuple[str, str]]:
    """Yield each variable that was empty or zero in the failing call, with a test for that."""
    for name, seen in scope.variables.items():
        if seen.was_empty:
            yield name, f"len({name}) == 0" if seen.type in _SIZED else f"{name} == 0"


def _reads(statement: SourceStatement, name: str) -> bool:
    return any(site.text == name for site in statement.sites)
