"""To be written."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from grader.classroom.review import rubrics
from grader.classroom.review.mark_store import Action, MarkStore, Refused
from grader.classroom.review.records import (
    NOTHING_EARNED,
    RUBRIC,
    Body,
    Code,
    Item,
    Mark,
    Part,
    Topic,
)
from grader.classroom.review.scoring import comment_on
from grader.files import digest
from grader.grading.report.words import points, printable

MOST_CHARACTERS = 5000
MOST_ITEMS = 50
Form = Mapping[str, str]


def edit_mark(topic: Topic, mark: Mark, body: Body, form: Form) -> tuple[Mark, str]:
    if "on" in form or "off" in form:
        item = _item(topic, form.get("on") or form.get("off", ""))
        items = set(mark.items) - {item.id}
        if "on" in form:
            items -= {one.id for one in topic.rubric if one.is_alone or item.is_alone}
            items.add(item.id)
        verb = "chose" if "on" in form else "took off"
        chosen = replace(mark, items=tuple(sorted(items)), is_requeued=False, before=None)
        return chosen, f"{verb} “{item.text}”"
    if "points" in form:
        amount = _number(form["points"], topic) if form["points"].strip() else None
        words = "took off the adjustment" if amount is None else f"adjusted it by {amount:+g}"
        return confirmed(topic, replace(mark, points=amount), body), words
    if "comment" in form:
        text = _text(form["comment"])
        return replace(mark, comment=text), f"wrote “{text}”" if text else "took off the comment"
    if isinstance(body, Code):
        return _edit_lines(mark, body, form)
    raise Refused("That is not something that can be done to a mark.")


def confirmed(topic: Topic, mark: Mark, body: Body) -> Mark:
    """Return the mark as given just now, to this work and under today's checks and rubric."""
    if isinstance(body, Code) and mark.points is not None:
        return replace(mark, automatic=body.score, out_of=topic.points)
    return replace(mark, automatic=None, out_of=None, is_requeued=False, before=None)


def reapplied(topic: Topic, old: Mark, current: Mark, body: Body) -> Mark:
    """Return an old mark as it applies today, with the comments that have been written since."""
    lines = tuple(dict.fromkeys((*old.lines, *current.lines)))
    mark = replace(rubrics.kept(topic, old), comment=current.comment or old.comment, lines=lines)
    return confirmed(topic, mark, body)


def _edit_lines(mark: Mark, code: Code, form: Form) -> tuple[Mark, str]:
    if "without" in form:
        reapplied = tuple(one for one in mark.lines if one.id != form["without"])
        return replace(mark, lines=reapplied), "took off a comment on a line"
    places = {str(index): place for index, place in enumerate(code.listing)}
    place, text = places.get(form.get("line", "")), _text(form.get("text", ""))
    if not (place and text):
        raise Refused("Choose a line, and write a comment on it.")
    new = comment_on(place, code, text)
    lines = mark.lines if new in mark.lines else (*mark.lines, new)
    return replace(mark, lines=lines), f"wrote “{text}” on a line"


def edit_rubric(topic: Topic, form: Form, new_id: int) -> tuple[list[Item], str]:
    """`new_id` has never been an item's, so that no old mark can come to mean a new item."""
    items = list(topic.rubric)
    old = _item(topic, form["item"]) if "item" in form else None
    if old and "remove" in form:
        return [item for item in items if item != old], f"removed the item “{old.text}”"
    text, amount = " ".join(_text(form.get("text", "")).split()), form.get("points", "")
    if not text:
        raise Refused("An item needs some words.")
    new = Item(old.id if old else new_id, text, _number(amount, topic), bool(old and old.is_alone))
    described = f"“{text}” ({new.points:+g})"
    if old:
        changed = [new if item == old else item for item in items]
        return changed, f"changed “{old.text}” ({old.points:+g}) to {described}"
    if len(items) >= MOST_ITEMS:
        raise Refused(f"A rubric holds at most {MOST_ITEMS} items.")
    ordered = sorted([*items, new], key=lambda item: item.id == NOTHING_EARNED)
    return ordered, f"added the item {described}"


def _item(topic: Topic, identifier: str) -> Item:
    for item in topic.rubric:
        if str(item.id) == identifier:
            return item
    raise Refused("That item is no longer in the rubric.")


def _number(text: str, topic: Topic) -> float:
    try:
        number = float("".join(text.split()).replace(",", ".").replace("−", "-"))
    except ValueError:
        number = math.nan
    if not abs(number) <= topic.points:
        most = points(topic.points)
        raise Refused(f"“{text:.20}” is not a number of points from -{most} to {most}.")
    return round(number, 6) + 0.0


def _text(typed: str) -> str:
    if len(typed) > MOST_CHARACTERS:
        raise Refused(f"That is longer than the limit of {MOST_CHARACTERS:,} characters.")
    return printable(typed.replace("\r\n", "\n").strip())


class Stale(Refused):
    """The page was out of date, so the marker must look again before anything is saved."""


class Seen(NamedTuple):
    """What a page knows. It sends this with every change, and gets the next with the reply."""

    action: int  # the latest of the markers'
    basis: str  # a digest of what the batch wrote


def basis_of(topic: Topic, members: Sequence[Part], body: Body | None) -> str:
    """Return a digest of the question, of who is marked together, and of the work on show."""
    keys = [(part.own, part.shared) for part in members]
    return digest({"": msgspec.msgpack.encode((topic, keys, body))})


def refuse_if_changed(
    ledger: MarkStore, marker: str, key: str, members: Sequence[Part], seen: int
) -> None:
    """Look for a later action on this mark, on its rubric, or on who has it."""
    topic, group = members[0].topic, members[0].shared
    follows_group = ledger.mark(topic, key) is None
    own_keys = {part.own for part in members}
    for action in reversed(ledger.since(seen)):
        if action.topic != topic:
            continue
        if action.key == key or (action.key == group and follows_group):
            raise _stale(action, marker, "this")
        if action.key == RUBRIC:
            raise _stale(action, marker, "the rubric")
        if action.key in own_keys and None in (action.before, action.after):
            raise _stale(action, marker, "who is marked with this group")


def refuse_if_busy_elsewhere(ledger: MarkStore, marker: str, seen: int) -> None:
    """A marker's last action must be the one that this page knows of, for it to be undone here."""
    if any(action.marker == marker for action in ledger.since(seen)):
        raise Stale("Your last action was in another tab, so nothing was undone. See the History.")


def _stale(action: Action, marker: str, what: str) -> Stale:
    if action.marker == marker:
        return Stale(f"You have changed {what} in another tab. Here it is as it is now.")
    return Stale(f"{action.marker} has just changed {what}. Here it is as it is now.")
