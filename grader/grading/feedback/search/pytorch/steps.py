"""Lists edits to the calls that are made for their effect, such as `optimiser.zero_grad()`.

Such a call may be missing, out of place, or one too many.
"""

import ast
import re
from collections.abc import Iterator

from grader.grading.feedback.outline import LOOPS, SourceStatement
from grader.grading.feedback.rewriting import StatementChange
from grader.grading.feedback.search.edits import Edit, Scope, Side, Slip, insertion
from grader.grading.feedback.search.pytorch import vocabulary
from grader.grading.feedback.search.statements import restated, retargeted
from grader.submission.names import blocks

_OPTIMISER = re.compile(r"sgd|adam|ada[gd]|rmsprop|lbfgs|opt", re.IGNORECASE)
_SCHEDULER = re.compile(r"LR$|Restarts$|[Ss]ched")
_MOST_PLACES = 24  # to move one call to


def commonest(scope: Scope) -> Iterator[Edit]:
    """Yield the edits that add a call beside a statement, or that move or delete a call."""
    statement = scope.statement
    for side, code in _missing_calls(scope):
        yield insertion(statement, side, code)
    if _is_for_its_effect(scope):
        removal = StatementChange("instead", statement.node, [])
        yield Edit(Slip.EXTRA, statement, changes=[removal])
        for arrival in list(_elsewhere(statement))[:_MOST_PLACES]:
            yield Edit(Slip.POSITION, statement, changes=[removal, arrival])
    elif isinstance(statement.node, ast.Expr | ast.AugAssign):
        yield from restated(scope)


def general(scope: Scope) -> Iterator[Edit]:
    """Yield the edits of other statements that NumPy code gets too."""
    if not isinstance(scope.statement.node, ast.Expr | ast.AugAssign):
        yield from restated(scope)


def rarer(scope: Scope) -> Iterator[Edit]:
    """Yield the edits that store a statement's value somewhere else."""
    if not _is_for_its_effect(scope):
        yield from retargeted(scope)


def _missing_calls(scope: Scope) -> Iterator[tuple[Side, str]]:
    """Yield each call that would usually stand beside a statement, and on which side."""
    statement, function = scope.statement, scope.statement.function
    if statement.node is function.node:  # A lambda has no room for one.
        return
    everything = ast.unparse(function.node)
    is_first = statement is function.statements[0]
    if is_first and function.name == "__init__":
        yield "before", "super().__init__()"
    elif is_first and function.name != "forward" and "self(" in everything:
        yield from _changes_of_mode("self")
    for name in vocabulary.objects(scope):
        described = f"{name} {scope.variables[name].type}"
        if _SCHEDULER.search(described):
            found = _of_a_scheduler(name, statement)
        elif _OPTIMISER.search(described):
            found = _of_an_optimiser(name, statement)
        else:
            found = _of_a_model(name, scope)
        for side, code in found:
            is_needed_once = not code.endswith(("train()", "eval()"))
            if not (is_needed_once and code.removesuffix("()") in everything):
                yield side, code
    yield from _of_gradients(scope, everything)


def _of_an_optimiser(name: str, statement: SourceStatement) -> Iterator[tuple[Side, str]]:
    if _calls(statement, "backward"):
        yield "before", f"{name}.zero_grad()"
        yield "after", f"{name}.step()"


def _of_a_scheduler(name: str, statement: SourceStatement) -> Iterator[tuple[Side, str]]:
    is_in_a_loop = statement.parent and isinstance(statement.parent.node, LOOPS)
    if is_in_a_loop and re.search(r"opt|step|train", ast.unparse(statement.node)):
        yield "after", f"{name}.step()"


def _of_a_model(name: str, scope: Scope) -> Iterator[tuple[Side, str]]:
    statement = scope.statement
    if statement.function.name in ("__init__", "forward"):
        return
    if _calls(statement, "backward"):
        yield "before", f"{name}.zero_grad()"
    if isinstance(statement.node, ast.Return):
        for state in scope.of_type(*vocabulary.SHARED):
            yield "before", f"{name}.load_state_dict({state})"
    # Each stretch of code that runs the model may need a mode of its own.
    is_run = re.search(rf"(?<![\w.]){re.escape(name)}[(,)]", ast.unparse(statement.node))
    depth = len(statement.ancestors)
    if is_run and (depth <= 2 or blocks(statement.node)):
        yield from _changes_of_mode(name)


def _changes_of_mode(name: str) -> Iterator[tuple[Side, str]]:
    yield "before", f"{name}.eval()"
    yield "before", f"{name}.train()"


def _of_gradients(scope: Scope, everything: str) -> Iterator[tuple[Side, str]]:
    """Yield a `backward` before a step, and the clearing of a gradient that is used by hand."""
    statement = scope.statement
    if _calls(statement, "step") and ".backward" not in everything:
        for name in scope.of_type("Tensor"):
            if name in scope.numbers:
                yield "before", f"{name}.backward()"
    if ".backward" in everything and not blocks(statement.node):
        gradients = [site.text for site in statement.sites if site.text.endswith(".grad")]
        if gradients:
            yield "after", f"{gradients[0]} = None"


def _calls(statement: SourceStatement, method: str) -> bool:
    return any(f".{method}(" in site.text for site in statement.sites)


def _is_for_its_effect(scope: Scope) -> bool:
    """Say whether a statement is a call whose result, if it has one, is no tensor."""
    node = scope.statement.node
    if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)):
        return False
    seen = scope.seen(node.value)
    is_printed = scope.text(node.value.func) == "print"
    return not (is_printed or (seen and seen.type in vocabulary.TENSORS))


def _elsewhere(statement: SourceStatement) -> Iterator[StatementChange]:
    """Yield an insertion of a statement at each other place in its function, the nearest first."""
    node = statement.node
    others = [other for other in statement.function.statements if other is not statement]
    for other in sorted(others, key=lambda other: abs(other.node.lineno - node.lineno)):
        index = other.block.index(other.node)
        if not index or other.block[index - 1] is not node:
            yield StatementChange("before", other.node, [node])
        if other.node is other.block[-1] and not isinstance(other.node, ast.Return):
            yield StatementChange("after", other.node, [node])
