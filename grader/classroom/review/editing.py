"""Turns a marker's form into a new mark or rubric, and refuses one from an out-of-date page."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from grader.classroom.review import rubrics
from grader.classroom.review.mark_store import Action, MarkStore, Refused
from grader.classroom.review.records import (
    NOTHING_EARNED,
    RUBRIC_KEY,
    Content,
    Mark,
    Markable,
    RubricItem,
    StoredCode,
    StudentWork,
)
from grader.classroom.review.scoring import comment_on
from grader.files import digest
from grader.grading.report.words import points, printable

MOST_CHARACTERS = 5000
MOST_ITEMS = 50
Form = Mapping[str, str]


class Stale(Refused):
    """The page was out of date, so the marker must look again before anything is saved."""


class PageVersion(NamedTuple):
    """Identifies the data that a marking page showed, so that an out-of-date page is noticed.

    The browser sends this back with every change that the marker makes.
    """

    action: int  # the id of the markers' latest action
    basis: str  # a digest of what the batch wrote; see `basis_of`


def edit_mark(markable: Markable, mark: Mark, content: Content, form: Form) -> tuple[Mark, str]:
    """Apply a marker's submitted form to a mark. Return the new mark and a line for the history.

    `content` is the student's answer or code that is being marked.
    """
    if "on" in form or "off" in form:
        return _toggle_item(markable, mark, form)
    if "points" in form:
        if form["points"].strip():
            amount = _parse_points(form["points"], markable)
            mark, description = replace(mark, points=amount), f"adjusted it by {amount:+g}"
        else:
            mark, description = replace(mark, points=None), "took off the adjustment"
        return _confirmed(markable, mark, content), description
    if "comment" in form:
        text = _clean_text(form["comment"])
        description = f"wrote “{text}”" if text else "took off the comment"
        return replace(mark, comment=text), description
    if isinstance(content, StoredCode):
        return _edit_line_comments(mark, content, form)
    raise Refused("That is not something that can be done to a mark.")


def merge_drafts(mark_store: MarkStore, markable: str, key: str) -> None:
    """Merge the last two actions on a mark, if they are one marker's drafts of one comment.

    A comment is saved at every pause in the typing, and one undo should take back all of it.
    """
    actions = mark_store.actions_on(markable, key)[:2]
    if len(actions) < 2 or not all(map(_is_a_comment, actions)):
        return
    latest, earlier = actions
    if not _keeps_most(_comment_in(latest.before), _comment_in(latest.after)):
        return  # That may be a slip, such as typing over a selection, which an undo should mend.
    if latest.marker == earlier.marker and latest.id == mark_store.latest_action():
        mark_store.merge_into_latest(earlier)


def reapplied(markable: Markable, old: Mark, current: Mark, content: Content) -> Mark:
    """Return the earlier mark `old`, updated for the present rubric, to replace `current`.

    `content` is the answer or code being marked. The line comments of both marks are kept. If both
    have an overall comment, that of `current` is used.
    """
    lines = tuple(dict.fromkeys((*old.lines, *current.lines)))
    comment = current.comment or old.comment
    mark = replace(rubrics.kept(markable, old), comment=comment, lines=lines)
    return _confirmed(markable, mark, content)


def edit_rubric(markable: Markable, form: Form, new_id: int) -> tuple[list[RubricItem], str]:
    """Add, change or remove a rubric item. Return the new rubric and what was done, in words.

    An added item gets the id `new_id`. That id must never have been used before, or old marks would
    point to the new item.
    """
    items = list(markable.rubric)
    old = _item_with_id(markable, form["item"]) if "item" in form else None
    if old and "remove" in form:
        return [item for item in items if item != old], f"removed the item “{old.text}”"
    text = " ".join(_clean_text(form.get("text", "")).split())
    if not text:
        raise Refused("An item needs some words.")
    amount = _parse_points(form.get("points", ""), markable)
    described = f"“{text}” ({amount:+g})"
    if old:
        new = replace(old, text=text, points=amount)
        changed = [new if item == old else item for item in items]
        return changed, f"changed “{old.text}” ({old.points:+g}) to {described}"
    if len(items) >= MOST_ITEMS:
        raise Refused(f"A rubric holds at most {MOST_ITEMS} items.")
    items.append(RubricItem(new_id, text, amount))
    items.sort(key=lambda item: item.id == NOTHING_EARNED)  # "No answer" stays last.
    return items, f"added the item {described}"


def basis_of(markable: Markable, members: Sequence[StudentWork], content: Content | None) -> str:
    """Return a digest of what a marking page shows, so that an out-of-date page can be detected.

    The digest covers the question or function, which students' work is being marked together
    (`members`), and the answer or code on the page (`content`).
    """
    keys = [(work.own_key, work.group_key) for work in members]
    return digest({"": msgspec.msgpack.encode((markable, keys, content))})


def refuse_if_changed(
    mark_store: MarkStore, marker: str, key: str, members: Sequence[StudentWork], seen: int
) -> None:
    """Raise Stale if a mark has changed since the marker's page was loaded.

    `key` identifies the mark, and `seen` is the id of the latest marking action when the page was
    loaded. Also raise Stale if the rubric has changed, or if one of the group's `members` has
    gained or lost an individual mark.
    """
    markable, group_key = members[0].markable, members[0].group_key
    follows_group = mark_store.mark(markable, key) is None
    own_keys = {work.own_key for work in members}
    for action in reversed(mark_store.actions_since(seen)):
        if action.markable != markable:
            continue
        if action.key == key or (action.key == group_key and follows_group):
            raise _stale(action, marker, "this")
        if action.key == RUBRIC_KEY:
            raise _stale(action, marker, "the rubric")
        if action.key in own_keys and None in (action.before, action.after):
            raise _stale(action, marker, "who is marked with this group")


def refuse_if_busy_elsewhere(mark_store: MarkStore, marker: str, seen: int) -> None:
    """Raise Stale if the marker has done something in another tab since this page was loaded.

    `seen` is the id of the latest action that the page knows of. Without this test, Undo could take
    back an action that the page never showed.
    """
    if any(action.marker == marker for action in mark_store.actions_since(seen)):
        raise Stale("Your last action was in another tab, so nothing was undone. See the History.")


def _is_a_comment(action: Action) -> bool:
    """Say whether an action changed a mark's comment, and has not been undone."""
    is_changed = _comment_in(action.before) != _comment_in(action.after)
    return is_changed and not (action.is_undone or action.undoes)


def _comment_in(stored_mark: str | None) -> str:
    return msgspec.json.decode(stored_mark or "{}", type=Mark).comment


def _keeps_most(old: str, new: str) -> bool:
    """Say whether at least half of a text is still at the start or the end of its next draft."""
    return 2 * (_common_length(old, new) + _common_length(old[::-1], new[::-1])) >= len(old)


def _common_length(first: str, second: str) -> int:
    """Count the characters with which both texts begin."""
    for length, (one, other) in enumerate(zip(first, second, strict=False)):
        if one != other:
            return length
    return min(len(first), len(second))


def _stale(action: Action, marker: str, what: str) -> Stale:
    if action.marker == marker:
        return Stale(f"You have changed {what} in another tab. Here it is as it is now.")
    return Stale(f"{action.marker} has just changed {what}. Here it is as it is now.")


def _toggle_item(markable: Markable, mark: Mark, form: Form) -> tuple[Mark, str]:
    """Select or deselect a rubric item in a mark. Return the new mark and a phrase for the change.

    The form's field "on" holds the id of an item to select, or its field "off" the id of one to
    deselect.
    """
    item = _item_with_id(markable, form.get("on") or form.get("off", ""))
    chosen = set(mark.items) - {item.id}
    description = f"took off “{item.text}”"
    if "on" in form:
        chosen -= {other.id for other in markable.rubric if other.is_alone or item.is_alone}
        chosen.add(item.id)
        description = f"chose “{item.text}”"
    return replace(mark, items=tuple(sorted(chosen)), is_requeued=False, before=None), description


def _confirmed(markable: Markable, mark: Mark, content: Content) -> Mark:
    """Return a copy of `mark`, updated to record that a marker has just reviewed it.

    If the mark adds to or deducts from a function's automatic score, the copy stores that score and
    the maximum points, so that a later change in them is noticed. Otherwise, the copy has its "mark
    this again" flag cleared.
    """
    if isinstance(content, StoredCode) and mark.points is not None:
        return replace(mark, automatic=content.score, out_of=markable.points)
    return replace(mark, automatic=None, out_of=None, is_requeued=False, before=None)


def _edit_line_comments(mark: Mark, code: StoredCode, form: Form) -> tuple[Mark, str]:
    if "without" in form:
        others = tuple(comment for comment in mark.lines if comment.id != form["without"])
        return replace(mark, lines=others), "took off a comment on a line"
    places = {str(index): place for index, place in enumerate(code.listing)}
    place, text = places.get(form.get("line", "")), _clean_text(form.get("text", ""))
    if not (place and text):
        raise Refused("Choose a line, and write a comment on it.")
    comment = comment_on(place, code, text)
    if comment not in mark.lines:
        mark = replace(mark, lines=(*mark.lines, comment))
    return mark, f"wrote “{text}” on a line"


def _item_with_id(markable: Markable, identifier: str) -> RubricItem:
    for item in markable.rubric:
        if str(item.id) == identifier:
            return item
    raise Refused("That item is no longer in the rubric.")


def _parse_points(text: str, markable: Markable) -> float:
    try:
        number = float("".join(text.split()).replace(",", ".").replace("−", "-"))
    except ValueError:
        number = math.nan
    if not abs(number) <= markable.points:
        most = points(markable.points)
        raise Refused(f"“{text:.20}” is not a number of points from -{most} to {most}.")
    return round(number, 6) + 0.0  # Adding zero turns -0.0 into 0.0.


def _clean_text(typed: str) -> str:
    if len(typed) > MOST_CHARACTERS:
        raise Refused(f"That is longer than the limit of {MOST_CHARACTERS:,} characters.")
    return printable(typed.replace("\r\n", "\n").strip())
