"""Decides which lines to point at. Start reading here."""

import ast
from dataclasses import dataclass, field
from typing import Any

from grader.checks.check import Value
from grader.checks.failure import CallFault
from grader.grading.feedback import tracing
from grader.grading.feedback.experiments import Experiments
from grader.grading.feedback.rewriting.outline import Site, Statement
from grader.grading.feedback.search.candidates import Candidates
from grader.grading.feedback.search.edits import Edit
from grader.grading.feedback.search.effort import Effort, weight_of
from grader.grading.feedback.search.flow import inside
from grader.grading.feedback.search.repairs import ENOUGH, Repairer
from grader.grading.feedback.targets import Target
from grader.grading.feedback.watching import Look
from grader.result import Clue, Place
from grader.values import tables, tree

_FEEDS = Clue(kind="What goes wrong further on may begin here.")
_STRAY = Clue(kind="A key or a column may have the wrong name.")
_ENDLESS = Clue(kind="The loop's condition never becomes false.")


@dataclass(frozen=True)
class Suspects:
    clues: dict[Place, Clue] = field(default_factory=dict)  # the best first
    is_whole: bool = False  # One edit there puts the whole function right.


def find(experiments: Experiments, look: Look, target: Target, effort: Effort) -> Suspects:
    candidates = Candidates(experiments, look, target)
    effort.weight = weight_of(look)
    repairs = Repairer(experiments, look, target, effort).repairs(candidates)
    # Where one check can be met from many lines, that says little of any of them.
    # Nor does it say much that some value will do for a name that is not defined.
    is_undefined = look.outcome.raised and look.outcome.raised.type == "NameError"
    partial = [] if is_undefined or len(repairs.partial) > ENOUGH else repairs.partial
    if edits := repairs.whole or partial:
        clues = _of_repairs(edits, candidates, is_whole=bool(repairs.whole))
        return Suspects(clues, bool(repairs.whole))
    if not experiments.attempt.attempted:
        return Suspects()
    return Suspects(
        _of_a_loop(look, candidates)
        or _of_a_crash(look, candidates)
        or _of_stray_labels(experiments, target, candidates)
        or _by_elimination(candidates)
    )


def _of_repairs(edits: list[Edit], candidates: Candidates, *, is_whole: bool) -> dict[Place, Clue]:
    clues: dict[Place, Clue] = {}
    for edit in edits:
        clues.setdefault(edit.line, _clue(edit))
    for edit in edits:  # The expression may run over several lines.
        for place in _lines_of(edit.site) if edit.site else ():
            clues.setdefault(place, Clue(kind=edit.slip.value))
    for edit in edits:
        for statement in _made_up_for(edit, candidates, is_whole=is_whole):
            clues.setdefault(statement.place, _FEEDS)
    return dict(list(clues.items())[:ENOUGH])


def _clue(edit: Edit) -> Clue:
    if edit.site is None:
        return Clue(kind=edit.slip.value)
    part, code = edit.site.written, edit.line.code
    column = len(code.encode()[: edit.site.node.col_offset].decode(errors="ignore"))
    return Clue(part, edit.slip.value, column if code.startswith(part, column) else None)


def _lines_of(site: Site) -> list[Place]:
    return [
        site.statement.function.module.source.place(site.node.lineno),
        *(one.place for one in inside(site)),
        site.statement.place,
    ]


def _made_up_for(edit: Edit, candidates: Candidates, *, is_whole: bool) -> list[Statement]:
    """The statements whose fault the edit may only hide."""
    site, statement = edit.site, edit.statement
    if isinstance(statement.node, ast.If):  # It may steer around a faulty branch.
        branches = [one for one in candidates.possible() if one.parent is statement]
        return branches if len(branches) < ENOUGH else []
    if site is None or not isinstance(site.node, ast.Name | ast.Attribute):
        return []
    if is_whole and site.text not in edit.expression:
        return []
    # An edit to a variable could as well be made where that is set, or where it is handed on.
    is_handed_back = (
        isinstance(statement.node, ast.Return) and statement.function is not candidates.own
    )
    callers = candidates.callers(statement.function) if is_handed_back else []
    setters = candidates.sources([site])
    further = candidates.sources(site for one in setters for site in one.sites)
    return [*callers[:1], *setters, *(further if len(further) == 1 else [])]


def _of_a_loop(look: Look, candidates: Candidates) -> dict[Place, Clue]:
    loop = tracing.endless(look)
    if loop is None:
        return {}
    tested = {site.text for site in loop.sites}
    setters = [
        one
        for one in loop.function.statements
        if one.node.lineno > loop.node.lineno and tested & {site.text for site in one.made}
    ]
    return {loop.place: _ENDLESS} | {one.place: _FEEDS for one in setters[: ENOUGH - 1]}


def _of_a_crash(look: Look, candidates: Candidates) -> dict[Place, Clue]:
    """The line that raised, and those that made what it worked on."""
    raised, statement = look.outcome.raised, look.raising
    if not (raised and statement) or statement not in candidates.in_order():
        return {}
    line = statement.function.module.source.place(raised.frames[-1][1])
    operands = [site for operand in tracing.operands(look) for site in inside(operand)]
    if raised.type == "NameError" or (
        raised.type == "AttributeError" and raised.message.startswith("module")
    ):
        return {line: Clue()}
    places = [
        line,
        *(statement.lines if len(statement.lines) <= ENOUGH else ()),
        *(site.place for site in operands),
        *(place for one in candidates.sources(operands) for place in one.lines),
    ]
    clues = {place: Clue() for place in places}
    return clues if len(clues) <= ENOUGH else {}


def _of_stray_labels(
    experiments: Experiments, target: Target, candidates: Candidates
) -> dict[Place, Clue]:
    """Where a key or a column is named that the result should not have."""
    if not (target.part and isinstance(target.check, Value)):
        return {}
    try:
        proxy = experiments.proxy(recordings=experiments.recordings)
        answer = proxy.outcomes([target.case])[0].value
    except CallFault:
        return {}
    stray = _labels_in(answer) - _labels_in([target.expected, vars(target.case)])
    clues = {}
    for statement in candidates.possible():
        for node in (
            inner
            for site in statement.sites
            for inner in (site.node, *getattr(site.node, "keywords", ()))
        ):
            label = node.value if isinstance(node, ast.Constant) else getattr(node, "arg", None)
            if isinstance(label, str) and label in stray:
                clues[statement.function.module.source.place(node.lineno)] = _STRAY
    return clues if len(clues) <= ENOUGH else {}


def _labels_in(value: Any) -> set[Any]:
    labels: set[Any] = set()
    for path, leaf in tree.leaves(value):
        labels.update(path, leaf.keys() if tables.is_table(leaf) else ())
    return labels


def _by_elimination(candidates: Candidates) -> dict[Place, Clue]:
    """With no repair to go by, lines are named only if there are no others that it could be."""
    for statements in (candidates.possible(), candidates.likely()):
        statements = sorted(statements + candidates.idle, key=lambda one: -len(one.sites))
        places = [place for one in statements if not _is_bare(one) for place in one.lines]
        if 0 < len(set(places)) <= ENOUGH:
            return dict.fromkeys(places, Clue())
    return {}


def _is_bare(statement: Statement) -> bool:
    """Such as `return J, grad` or `m = len(y)`, where the search has tried all that there is."""
    names = [site for site in statement.sites if not isinstance(site.node, ast.Name | ast.Tuple)]
    return not names or (
        len(statement.sites) <= 3
        and any(word in statement.sites[-1].text for word in ("len(", ".shape", ".size"))
    )
