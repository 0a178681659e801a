"""Scores an answer by its rubric, and converts the marks when checks.py changes that rubric.

When a question's points or rubric change, there are two ways on: keep the markers' rubric and
scale it, or adopt the author's new one. A batch takes one only where it is plainly meant.
Otherwise the old mark scheme stays in force, with the new one as `revised`, until a marker chooses.
"""

import math
from typing import NamedTuple

from msgspec.structs import replace

from grader.classroom.review.mark_store import MarkStore
from grader.classroom.review.records import (
    NOTHING_EARNED,
    RUBRIC_KEY,
    EarlierScore,
    Mark,
    Markable,
    MarkScheme,
    RubricItem,
)
from grader.grading.report.words import points

_AUTHOR = "checks.py"  # stands in the history in place of a marker's name
_IDS_PER_ACTION = 1_000_000  # This keeps the ids of adopted items clear of all others.


def score_of(question: Markable, mark: Mark | None) -> float | None:
    """Return the points that a mark gives an answer, or None if the answer is still unmarked."""
    if mark is None or not mark.gives_a_score({item.id for item in question.rubric}):
        return None
    total = _points_from_items(question, mark) + (mark.points or 0)
    return round(min(max(total, 0), question.points), 6)


def chosen_items(question: Markable, mark: Mark) -> list[RubricItem]:
    """Return the rubric items that the marker chose, except any since removed from the rubric."""
    return [item for item in question.rubric if item.id in mark.items]


def misfit(question: Markable) -> str:
    """Say how a rubric's total differs from what the question is worth, or return "".

    An author may offer more items than one answer needs, so their own total is accepted too.
    """
    if question.starts_from_full:
        return ""
    total, worth = _most_from(question.rubric), question.points
    authors = _most_from(question.declared.rubric) if question.declared else worth
    if math.isclose(total, worth) or worth < total <= authors + 1e-6:
        return ""
    said = (
        f"The rubric's items add up to {points(total)}, and the question is worth {points(worth)}."
    )
    if total < worth:
        return f"{said} Nobody can earn full marks from them."
    return f"{said} No answer gets more than {points(worth)}."


def kept(question: Markable, mark: Mark) -> Mark:
    """Return `mark` adjusted so that the answer keeps its score after a change of rubric.

    The answer gets the same fraction of the question's points as before. There is one exception: if
    the question's points have changed, and every rubric item that the marker chose still exists,
    those items simply count at their new values.
    """
    before = mark.before
    mark = replace(mark, is_requeued=False, before=None)
    if before is None:
        return mark
    has_its_items = len(chosen_items(question, mark)) == len(mark.items)
    wanted = round(before.score * question.points / before.out_of, 6)
    if score_of(question, mark) == wanted or (has_its_items and before.out_of != question.points):
        return mark
    return replace(mark, points=round(wanted - _points_from_items(question, mark), 6))


class Conversion(NamedTuple):
    """A plan for moving a question, and all its marks, to a new mark scheme."""

    old: Markable
    new: Markable
    factor: float  # the new points divided by the old
    description: str  # for the history
    dropped: frozenset[int] = frozenset()  # the ids of the items that are gone
    has_new_items: bool = False  # Nobody has been marked against those yet.

    def convert(self, mark: Mark) -> Mark:
        """Adapt a mark given by hand to the question's changed rubric or points.

        The mark goes back in the marking queue if a rubric item that it used has been removed, or
        if a new item might earn it more.
        """
        if not self.old.points:  # A mark out of 0 says nothing of what the answer is worth.
            return replace(mark, items=(), points=None)
        is_decided = bool(mark.items) or mark.points is not None
        may_earn_more = self.has_new_items and is_decided and mark.items != (NOTHING_EARNED,)
        if may_earn_more or self.dropped.intersection(mark.items):
            mark = _requeued(self.old, mark)
        if mark.points:
            mark = replace(mark, points=mark.points * self.factor)
        return mark

    def apply(self, mark_store: MarkStore, marker: str) -> None:
        """Save the new rubric, and convert every existing mark to it.

        Afterwards, markers cannot undo anything that they did to this question before.
        """
        name = self.new.name
        for key, mark in mark_store.marks(name).items():
            mark_store.save(marker, name, key, self.convert(mark), self.description)
        mark_store.save(marker, name, RUBRIC_KEY, self.new.rubric, self.description)
        mark_store.put_markable(replace(self.new, converted_at=mark_store.latest_action()))


def scaled(question: Markable, new: MarkScheme) -> Conversion:
    """Return a plan that rescales the markers' rubric to the points of the `new` mark scheme.

    If a question goes from 5 points to 10, for example, every rubric item and every mark is
    doubled.
    """
    factor = new.points / question.points
    rubric = tuple(replace(item, points=item.points * factor) for item in question.rubric)
    after = replace(question, points=new.points, rubric=rubric, declared=new, revised=None)
    if factor == 1:
        description = "kept the markers' rubric"
    else:
        description = f"scaled it from {points(question.points)} to {points(new.points)} points"
    return Conversion(question, after, factor, description)


def adopted(question: Markable, new: MarkScheme, latest_action: int) -> Conversion:
    """Return a plan for replacing the question's rubric with the author's `new` rubric.

    An item that is unchanged or only reworded keeps its id, so it stays chosen wherever a marker
    chose it. New items need ids that have never been used, and these are computed from
    `latest_action`, the id of the latest action by any marker.
    """
    ids_by_text: dict[str, int] = {}
    reworded: dict[str, int] = {}
    if question.starts_from_full == new.starts_from_full:
        reworded = _reworded_items(question, new)
        ids_by_text = {item.text: item.id for item in question.rubric if item.id != NOTHING_EARNED}
        ids_by_text |= reworded
    rubric = []
    for item in new.rubric:
        if item.text in ids_by_text:
            item = replace(item, id=ids_by_text[item.text])
        elif item.id != NOTHING_EARNED:
            item = replace(item, id=(latest_action + 1) * _IDS_PER_ACTION + item.id)
        rubric.append(item)
    old_ids, new_ids = {item.id for item in question.rubric}, {item.id for item in rubric}
    after = replace(
        question,
        points=new.points,
        starts_from_full=new.starts_from_full,
        rubric=tuple(rubric),
        declared=new,
        revised=None,
    )
    return Conversion(
        question,
        after,
        factor=new.points / question.points if question.points else 0,
        description=f"applied the rubric in checks.py, out of {points(new.points)}",
        dropped=frozenset(old_ids - new_ids),
        # Only a person can tell whether new words ask for something else.
        has_new_items=bool(reworded or new_ids - old_ids - {NOTHING_EARNED}),
    )


def follow_the_author(mark_store: MarkStore, old: Markable, new: Markable) -> None:
    """Update a stored question, `old`, to the author's latest version of it, `new`.

    If the points or the rubric have changed, the existing marks are converted to fit. But if that
    might lose a marker's work, the marks are left alone, and the new points and rubric are saved
    for a marker to decide on.
    """
    declared = old.declared or _declared_in_format_1(old, mark_store)
    wanted = new.mark_scheme
    stored = replace(old, prompt=new.prompt, model_answer=new.model_answer)
    stored = replace(stored, points=declared.points, declared=declared, revised=None)
    if wanted == declared:
        mark_store.put_markable(stored)
        return
    question = mark_store.with_current_rubric(stored)
    marks = list(mark_store.marks(old.name).values())
    if declared.points and wanted.points and _is_proportional(declared, wanted):
        scaled(question, wanted).apply(mark_store, _AUTHOR)
    elif not declared.points or _can_adopt(question, declared, wanted, marks):
        adopted(question, wanted, mark_store.latest_action()).apply(mark_store, _AUTHOR)
    else:
        mark_store.put_markable(replace(stored, revised=wanted))


def _most_from(rubric: tuple[RubricItem, ...]) -> float:
    return sum(max(item.points, 0) for item in rubric)


def _points_from_items(question: Markable, mark: Mark) -> float:
    items = chosen_items(question, mark)
    total = sum(item.points for item in items)
    if question.starts_from_full and all(item.id != NOTHING_EARNED for item in items):
        return question.points + total
    return float(total)


def _requeued(question: Markable, mark: Mark) -> Mark:
    """Return a copy of `mark` that is flagged for marking again after a change of rubric.

    The copy records the score that the old rubric gave, so `question` must still have the old
    rubric.
    """
    score = score_of(question, mark)
    if score is None:  # It may be in the queue already.
        return replace(mark, is_requeued=True)
    texts = tuple(item.text for item in chosen_items(question, mark))
    return replace(mark, is_requeued=True, before=EarlierScore(score, question.points, texts))


def _reworded_items(question: Markable, new: MarkScheme) -> dict[str, int]:
    """Find the rubric items that were only reworded, and map each one's new text to its old id.

    An item counts as reworded if its text changed, but its position and its points did not.
    """
    before, after = _points_by_text(question.rubric), _points_by_text(new.rubric)
    found = {}
    for old, item in zip(question.rubric, new.rubric, strict=False):
        if NOTHING_EARNED in (old.id, item.id):
            continue
        is_replaced = old.text not in after and item.text not in before
        if is_replaced and math.isclose(old.points, item.points):
            found[item.text] = old.id
    return found


def _declared_in_format_1(question: Markable, mark_store: MarkStore) -> MarkScheme:
    """Work out the points and rubric that the author gave a question, from an old database.

    A database in format 1 did not store them. When the author raised a question's points, it stored
    the new points with the old rubric. So if the rubric adds up to less than the stored points, the
    rubric's total is returned as the points.
    """
    current = mark_store.with_current_rubric(question)
    most, most_now = _most_from(question.rubric), _most_from(current.rubric)
    if not question.starts_from_full and 0 < max(most, most_now) < question.points - 1e-6:
        return replace(question.mark_scheme, points=most)
    return question.mark_scheme


def _is_proportional(old: MarkScheme, new: MarkScheme) -> bool:
    """Say whether two mark schemes have the same items, each worth the same share of the points."""
    before, after = _points_by_text(old.rubric), _points_by_text(new.rubric)
    if before.keys() != after.keys() or old.starts_from_full != new.starts_from_full:
        return False
    return all(math.isclose(before[text] / old.points, after[text] / new.points) for text in after)


def _can_adopt(
    question: Markable, declared: MarkScheme, new: MarkScheme, marks: list[Mark]
) -> bool:
    """Say whether the author's `new` mark scheme can be applied without losing markers' work.

    `declared` is the scheme that the author gave before, `question` holds the rubric now in use,
    and `marks` are the marks given so far. For example, return False if markers have made their own
    edits to the rubric, or if marking has begun and `new` adds or removes a rubric item.
    """
    current = _points_by_text(question.rubric)
    before, after = _points_by_text(declared.rubric), _points_by_text(new.rubric)
    if current not in (before, after):  # Markers have edited the rubric.
        return False
    if not any(mark.items or mark.points is not None for mark in marks):
        return True
    if current.keys() != after.keys() or question.starts_from_full != new.starts_from_full:
        return False
    if question.points == new.points:
        return True
    # With new points, an untouched rubric may be an oversight, and an adjustment has no sure value.
    return before != after and not any(mark.points for mark in marks)


def _points_by_text(rubric: tuple[RubricItem, ...]) -> dict[str, float]:
    return {item.text: item.points for item in rubric}
