"""What a mark on an answer comes to under a rubric."""

from msgspec.structs import replace

from grader.classroom.review.records import NOTHING_EARNED, EarlierScore, Item, Mark, Topic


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
