"""Chooses the edits to try together: one slip that was made twice, or two separate ones."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import product

import numpy as np

from grader.grading.feedback.outline import Site
from grader.grading.feedback.search.edits import Edit, Trial
from grader.grading.feedback.search.nearness import Ruler, agree, rounded
from grader.grading.feedback.targets import Answer, AnyTarget
from grader.values.arrays import Array

_WORD = re.compile(r"\w+")
_SPACING = re.compile(r"[\s()]")
_MOST_ANSWERS = 300  # that are paired
_MOST_ENTRIES = 12  # of each
_MOST_ALIKE = 2  # edits that give one answer


def at_matching_places(edits: Iterable[Edit]) -> list[Trial]:
    """Group the edits that make the same change at places that match.

    Two places match if they have the same code, or if they are the same part of two lines that
    differ only in their names and numbers.
    """
    groups: dict[tuple[object, ...], dict[Site, Edit]] = defaultdict(dict)
    for edit in edits:
        site, statement = edit.site, edit.statement
        if site is None:
            continue
        form = _form_of(statement.sites[-1].text), statement.sites.index(site)
        for likeness in (site.text, form):
            groups[statement.function, likeness, _change_in(edit)].setdefault(site, edit)
    return list(dict.fromkeys(tuple(group.values()) for group in groups.values() if len(group) > 1))


@lru_cache(256)
def _form_of(code: str) -> str:
    return _WORD.sub("_", code)


def _change_in(edit: Edit) -> tuple[str, str]:
    """Return the text that an edit of an expression takes out, and the text that it puts in."""
    assert edit.site
    if edit.step:
        return "", edit.step
    old, new = _SPACING.sub("", edit.site.text), _SPACING.sub("", edit.expression)
    while old and new and old[0] == new[0]:
        old, new = old[1:], new[1:]
    while old and new and old[-1] == new[-1]:
        old, new = old[:-1], new[:-1]
    return old, new


def best_pairs(
    target: AnyTarget, unedited: Answer, answers: Mapping[Trial, Answer], most: int
) -> list[Trial]:
    """List the pairs of edits that should come nearest to the right answer on a case.

    `answers` are what each edit gave alone. A pair's answer is foretold by adding, and by
    multiplying, the two effects. That is exact for faults in different terms or factors, even if
    mending just one of them takes the answer further from the right one.
    """
    ruler = Ruler(target)
    start = ruler.entries(unedited)
    if start is None:
        return []
    rows, groups = _by_answer(ruler, answers)
    if len(rows) < 2:
        return []
    some = np.argsort(agree(start, ruler.right), kind="stable")[:_MOST_ENTRIES]  # wrong ones first
    errors = _foretold_errors(np.array(rows)[:, some], start[some], ruler.right[some])
    firsts, seconds = np.triu_indices(len(rows), 1)
    pairs: list[Trial] = []
    for index in np.argsort(errors[firsts, seconds], kind="stable")[: 4 * most]:
        for first, second in product(groups[firsts[index]], groups[seconds[index]]):
            if not _overlap(first, second):
                pairs.append((first, second))
    return pairs[:most]


def _by_answer(
    ruler: Ruler, answers: Mapping[Trial, Answer]
) -> tuple[list[Array], list[list[Edit]]]:
    """List the different answers that single edits gave, and a few edits for each."""
    rows: list[Array] = []
    groups: dict[bytes, list[Edit]] = {}
    for trial, answer in answers.items():
        entries = ruler.entries(answer) if len(trial) == 1 else None
        if entries is None:
            continue
        if rounded(entries) not in groups:
            if len(rows) == _MOST_ANSWERS:
                continue
            rows.append(entries)
        group = groups.setdefault(rounded(entries), [])
        if len(group) < _MOST_ALIKE and all(other.line != trial[0].line for other in group):
            group.append(trial[0])
    return rows, list(groups.values())


def _foretold_errors(rows: Array, start: Array, right: Array) -> Array:
    """Return, for each two rows, how far from `right` their effects on `start` would leave it."""
    first, second = rows[:, None], rows[None]
    errors = []
    with np.errstate(all="ignore"):
        either = np.where(agree(first, start), second, first)  # as for a word, or a missing entry
        is_both = ~agree(first, start) & ~agree(second, start)
        for both in (first + second - start, first * second / start):
            foretold = np.where(is_both, both, either)
            error = np.abs(foretold - right) / (np.abs(foretold) + np.abs(right))
            error = np.where(agree(foretold, right, 1e-6), 0, np.nan_to_num(error, nan=1))
            errors.append(error.mean(axis=2))
    least: Array = np.minimum(errors[0], errors[1])
    return least


def _overlap(first: Edit, second: Edit) -> bool:
    """Say whether one edit would replace the code that the other changes."""
    if first.site and second.site:
        return first.site in second.site.walk() or second.site in first.site.walk()
    return not _replaced_by(first).isdisjoint(_replaced_by(second))


def _replaced_by(edit: Edit) -> set[ast.stmt]:
    if edit.site:
        return {edit.statement.node}
    return {change.statement for change in edit.changes if change.where == "instead"}
