"""Finds lines of PyTorch that look wrong in ways that no one small edit can put right."""

import ast
import itertools
import math
import re

from grader.grading.feedback.outline import Site, SourceStatement
from grader.grading.feedback.tracing import Trace
from grader.result import Clue, Place
from grader.submission.names import last_name

# The layers that have weights or a mode, and so must outlive a call.
_KEPT = re.compile(
    r"(Lazy)?(Linear|Bilinear|Conv\w*\dd|\w+Norm(\dd)?|Embedding|Dropout(\dd)?|Parameter"
    r"|(RNN|LSTM|GRU)(Cell)?|MultiheadAttention)"
)
_MADE_AFRESH = Clue(kind="A layer that is made here is made afresh in every call.")
_MIXES_AXES = "This may mix up the axes: a new shape does not change their order."


def layers_made_afresh(statements: list[SourceStatement]) -> dict[Place, Clue]:
    """Find the lines among these on which a module's `forward` makes a layer."""
    clues = {}
    for statement in statements:
        if statement.function.name != "forward" or not statement.sites:
            continue
        for node in ast.walk(statement.sites[-1].node):
            if isinstance(node, ast.Call) and _KEPT.fullmatch(last_name(node.func)):
                clues[statement.function.place(node.lineno)] = _MADE_AFRESH
    return clues


def mixed_axes(statements: list[SourceStatement], trace: Trace) -> dict[Place, Clue]:
    """Find the lines among these on which a reshape does more than split or join axes."""
    clues = {}
    for statement in statements:
        for site in statement.sites:
            if _mixes_axes(site, trace):
                clues[site.place] = Clue(site.written, _MIXES_AXES)
    return clues


def columns_against_rows(statements: list[SourceStatement], trace: Trace) -> list[Site]:
    """List the operands of shape (n, 1) that meet one of shape (n,), and so make a square."""
    columns = []
    for statement in statements:
        for site in statement.sites:
            operands = {seen.shape: one for one, seen in trace.seen(site.children).items()}
            is_entrywise = isinstance(site.node, ast.BinOp | ast.Compare)
            for shape, operand in operands.items() if is_entrywise else ():
                if shape and shape[0] > 1 and shape[1:] == (1,) and shape[:1] in operands:
                    columns.append(operand)
    return columns


def _mixes_axes(site: Site, trace: Trace) -> bool:
    if not (isinstance(site.node, ast.Call) and last_name(site.node.func) in ("view", "reshape")):
        return False
    shapes = [seen.shape for seen in trace.seen([site, *site.children]).values() if seen.shape]
    if len(shapes) < 2 or not trace.at(site):
        return False
    # Where axes are only split and joined, the ends of the old and the new ones nest.
    new, old = ([math.prod(shape[:i]) for i in range(len(shape))] for shape in shapes[:2])
    return any(a and b and a % b and b % a for a, b in itertools.product(old, new))
