"""Decides which lines to point at. Start reading here."""

import ast
from dataclasses import dataclass, field

from grader.feedback import tracing
from grader.feedback.experiments import Experiments
from grader.feedback.rewriting.outline import Statement
from grader.feedback.search.candidates import Candidates
from grader.feedback.search.edits import Edit
from grader.feedback.search.flow import inside
from grader.feedback.search.repairs import Repairer
from grader.feedback.search.trials import Effort
from grader.feedback.targets import Target
from grader.feedback.watching import Look
from grader.result import Clue, Place

_MOST = 3
_FEEDS = Clue(kind="It sets a value that the line above it in this list uses.")


@dataclass(frozen=True)
class Suspects:
    clues: dict[Place, Clue] = field(default_factory=dict)  # the best first
    is_whole: bool = False  # One edit there puts the whole function right.


def find(experiments: Experiments, look: Look, target: Target, effort: Effort) -> Suspects:
    candidates = Candidates(experiments, look, target)
    repairs = Repairer(experiments, look, target, effort).repairs(candidates.in_order())
    if edits := repairs.whole or repairs.partial:
        return Suspects(_of_repairs(edits, candidates), bool(repairs.whole))
    return Suspects({one.place: Clue() for one in _by_elimination(look, candidates)})


def _of_repairs(edits: list[Edit], candidates: Candidates) -> dict[Place, Clue]:
    clues: dict[Place, Clue] = {}
    for edit in edits:
        place = edit.site.place if edit.site else edit.statement.place
        clues.setdefault(place, Clue(edit.site.written if edit.site else "", edit.slip.value))
    for edit in edits:
        for place in _equally_to_blame(edit, candidates):
            clues.setdefault(place, _FEEDS)
    return dict(list(clues.items())[:_MOST])


def _equally_to_blame(edit: Edit, candidates: Candidates) -> list[Place]:
    """An edit may only make up for what went wrong where its variable was set."""
    if edit.site is None:
        return []
    places = [site.place for site in inside(edit.site)]
    if isinstance(edit.site.node, ast.Name | ast.Attribute):
        places += [one.place for one in candidates.flow.setters(edit.site)[::-1]]
    return places


def _by_elimination(look: Look, candidates: Candidates) -> list[Statement]:
    """With no repair to go by, lines are named only if there are no others that it could be."""
    if loop := tracing.endless(look):
        return [loop]
    for statements in (candidates.possible(), candidates.likely()):
        if len(statements) <= _MOST:
            return statements
    return []
