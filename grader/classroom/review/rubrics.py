"""To be written.

There are two ways on: keep the markers' rubric and scale it, or adopt the author's new one. A
batch takes one only where it is plainly meant. Otherwise the old scheme stays in force, with the
new one beside it as `revised`, until a marker chooses.
"""

import math
from typing import NamedTuple

from msgspec.structs import replace

from grader.classroom.review.mark_store import MarkStore
from grader.classroom.review.records import (
    NOTHING_EARNED,
    RUBRIC,
    EarlierScore,
    Item,
    Mark,
    Scheme,
    Topic,
)
from grader.grading.report.words import points

AUTHOR = "checks.py"  # in place of a marker's name, in the history
_IDS_PER_ACTION = 1_000_000  # This keeps the ids of adopted items clear of all others.


def chosen_items(topic: Topic, mark: Mark | None) -> list[Item]:
    return [item for item in topic.rubric if mark and item.id in mark.items]


def score_of(topic: Topic, mark: Mark | None) -> float | None:
    if mark is None or not mark.decides({item.id for item in topic.rubric}):
        return None
    total = _from_items(topic, mark) + (mark.points or 0)
    return round(min(max(total, 0), topic.points), 6)


def _from_items(topic: Topic, mark: Mark) -> float:
    items = chosen_items(topic, mark)
    is_from_full = topic.starts_from_full and NOTHING_EARNED not in [item.id for item in items]
    return topic.points * is_from_full + sum(item.points for item in items)


def requeued(topic: Topic, mark: Mark) -> Mark:
    """Queue the answer again, and remember what it had under this, the outgoing rubric."""
    score = score_of(topic, mark)
    if score is None:  # It may be in the queue already.
        return replace(mark, is_requeued=True)
    words = tuple(item.text for item in chosen_items(topic, mark))
    return replace(mark, is_requeued=True, before=EarlierScore(score, topic.points, words))


def kept(topic: Topic, mark: Mark) -> Mark:
    """Take a mark out of the queue, with any adjustment that it needs to keep its points.

    If the question's points have changed, its items count at their new values. If one of those
    is gone too, it keeps its share of the points.
    """
    before, mark = mark.before, replace(mark, is_requeued=False, before=None)
    if before is None:
        return mark
    has_its_items = len(chosen_items(topic, mark)) == len(mark.items)
    wanted = round(before.score * topic.points / before.out_of, 6)
    if score_of(topic, mark) == wanted or (has_its_items and before.out_of != topic.points):
        return mark
    return replace(mark, points=round(wanted - _from_items(topic, mark), 6))


class Conversion(NamedTuple):
    old: Topic
    topic: Topic  # as it is afterwards
    factor: float  # from the old points to the new
    words: str
    dropped: frozenset[int] = frozenset()  # the items that are gone
    asks_for_more: bool = False  # It has items that nobody was marked against.

    def of(self, mark: Mark) -> Mark:
        is_no_answer = mark.items == (NOTHING_EARNED,)
        is_decided = mark.items or mark.points is not None
        if self.dropped.intersection(mark.items) or (
            self.asks_for_more and is_decided and not is_no_answer
        ):
            mark = requeued(self.old, mark)
        if mark.points:
            mark = replace(mark, points=mark.points * self.factor)
        return mark


def scaled(topic: Topic, new: Scheme) -> Conversion:
    """Keep the markers' rubric, and give every answer the same share of the new points."""
    factor = new.points / topic.points
    rubric = tuple(replace(item, points=item.points * factor) for item in topic.rubric)
    after = replace(topic, points=new.points, rubric=rubric, declared=new, revised=None)
    words = f"scaled it from {points(topic.points)} to {points(new.points)} points"
    return Conversion(topic, after, factor, words if factor != 1 else "kept the markers' rubric")


def adopted(topic: Topic, new: Scheme, latest_action: int) -> Conversion:
    """Use the author's new rubric. An item with the same words stays chosen where it was."""
    is_same_kind = topic.starts_from_full == new.starts_from_full
    ids = {item.text: item.id for item in topic.rubric if is_same_kind and item.id}
    reworded = _reworded(topic, new) if is_same_kind else {}
    ids |= reworded
    rubric = []
    for item in new.rubric:
        new_id = item.id and (latest_action + 1) * _IDS_PER_ACTION + item.id
        rubric.append(replace(item, id=ids.get(item.text, new_id)))
    before, after = {item.id for item in topic.rubric}, {item.id for item in rubric}
    return Conversion(
        topic,
        replace(
            topic,
            points=new.points,
            starts_from_full=new.starts_from_full,
            rubric=tuple(rubric),
            declared=new,
            revised=None,
        ),
        new.points / topic.points,
        f"applied the rubric in checks.py, out of {points(new.points)}",
        frozenset(before - after),
        # Only a person can tell whether new words ask for something else.
        bool(reworded or after - before - {NOTHING_EARNED}),
    )


def _reworded(topic: Topic, new: Scheme) -> dict[str, int]:
    """Map new words to the id of the item that they replace, at the same place and value."""
    before, after = _values(topic.rubric), _values(new.rubric)
    found = {}
    for old, item in zip(topic.rubric, new.rubric, strict=False):
        is_replaced = old.text not in after and item.text not in before
        if old.id and item.id and is_replaced and math.isclose(old.points, item.points):
            found[item.text] = old.id
    return found


def apply(conversion: Conversion, ledger: MarkStore, marker: str) -> None:
    """Convert the rubric and every mark. No action before this on the topic can be undone."""
    topic = conversion.topic
    for key, mark in ledger.marks(topic.name).items():
        ledger.save(marker, topic.name, key, conversion.of(mark), conversion.words)
    ledger.save(marker, topic.name, RUBRIC, topic.rubric, conversion.words)
    ledger.put_topic(replace(topic, converted_at=ledger.latest()))


def follow_the_author(ledger: MarkStore, old: Topic, new: Topic) -> None:
    """Bring a question whose marking has begun up to date with checks.py, as far as is certain."""
    declared, wanted = old.declared or _first_declared(old, ledger), new.scheme
    stored = replace(old, prompt=new.prompt, model_answer=new.model_answer)
    stored = replace(stored, points=declared.points, declared=declared, revised=None)
    if wanted == declared:
        ledger.put_topic(stored)
        return
    topic, marks = ledger.with_its_rubric(stored), list(ledger.marks(old.name).values())
    if _is_proportional(declared, wanted):
        apply(scaled(topic, wanted), ledger, AUTHOR)
    elif _can_adopt(topic, declared, wanted, marks):
        apply(adopted(topic, wanted, ledger.latest()), ledger, AUTHOR)
    else:
        ledger.put_topic(replace(stored, revised=wanted))


def _first_declared(topic: Topic, ledger: MarkStore) -> Scheme:
    """Format 1 stored raised points beside the old rubric, which then fell short of them."""
    most = sum(max(item.points, 0) for item in topic.rubric)
    most_now = sum(max(item.points, 0) for item in ledger.with_its_rubric(topic).rubric)
    if not topic.starts_from_full and 0 < max(most, most_now) < topic.points - 1e-6:
        return replace(topic.scheme, points=most)
    return topic.scheme


def _is_proportional(old: Scheme, new: Scheme) -> bool:
    before, after = _values(old.rubric), _values(new.rubric)
    if before.keys() != after.keys() or old.starts_from_full != new.starts_from_full:
        return False
    return all(math.isclose(before[text] / old.points, after[text] / new.points) for text in after)


def _can_adopt(topic: Topic, declared: Scheme, new: Scheme, marks: list[Mark]) -> bool:
    """Whether the author has only given the same items new values, and no marker's are lost."""
    current, before, after = _values(topic.rubric), _values(declared.rubric), _values(new.rubric)
    if current not in (before, after):
        return False
    if not any(mark.items or mark.points is not None for mark in marks):
        return True
    if current.keys() != after.keys() or topic.starts_from_full != new.starts_from_full:
        return False
    if topic.points == new.points:
        return True
    # With new points, an untouched rubric may be an oversight, and an adjustment has no sure value.
    return before != after and not any(mark.points for mark in marks)


def _values(rubric: tuple[Item, ...]) -> dict[str, float]:
    return {item.text: item.points for item in rubric}
