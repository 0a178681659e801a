"""Refuses a change that was made on a page which no longer shows how things stand."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from grader.classroom.review.ledger import Action, Ledger, Refused
from grader.classroom.review.records import RUBRIC, Body, Part, Topic
from grader.files import digest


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
    ledger: Ledger, marker: str, key: str, members: Sequence[Part], seen: int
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


def refuse_if_busy_elsewhere(ledger: Ledger, marker: str, seen: int) -> None:
    """A marker's last action must be the one that this page knows of, for it to be undone here."""
    if any(action.marker == marker for action in ledger.since(seen)):
        raise Stale("Your last action was in another tab, so nothing was undone. See the History.")


def _stale(action: Action, marker: str, what: str) -> Stale:
    if action.marker == marker:
        return Stale(f"You have changed {what} in another tab. Here it is as it is now.")
    return Stale(f"{action.marker} has just changed {what}. Here it is as it is now.")
