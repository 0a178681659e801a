"""Groups the class's work on one question or function, and finds what to mark next."""

import sqlite3
from collections import Counter
from dataclasses import dataclass, replace

import msgspec

from grader.classroom.review import database
from grader.classroom.review.mark_store import MarkStore
from grader.classroom.review.markers import Reservations
from grader.classroom.review.records import Mark, Markable, StudentWork
from grader.classroom.review.rubrics import score_of
from grader.classroom.review.work_store import WorkStore, mark_of


@dataclass(frozen=True)
class WorkGroup:
    """Work that is marked together: identical answers, or functions with the same fault."""

    key: str
    members: list[StudentWork]


@dataclass(frozen=True)
class Removal:
    """What removing a rubric item would do, in numbers of students."""

    item_id: int
    have_it: int
    changed: int
    unmarked: int  # They have no other item, and would go back in the queue.


@dataclass(frozen=True)
class Snapshot:
    """A cached copy of the marks for one question or function, and of how the work is grouped.

    Reading every mark is slow in a large class, so a web request reads only the changes made since
    this copy. Several threads share the copy, so it is never modified.
    """

    edition: str  # see database.EDITION
    latest_action: int
    all_work: list[StudentWork]
    by_key: dict[str, list[StudentWork]]
    groups: list[WorkGroup]  # those in the queue, in its order
    queued: frozenset[StudentWork]
    marks: dict[str, Mark]
    counts: Counter[Mark | None]  # how many of the queued students have each mark


class Queue:
    """The class's work on one question or function, in the order in which it is marked.

    `snapshots` is the server's cache of work and marks, by the name of the question or function.
    Creating a Queue brings the cache's entry for `markable` up to date.
    """

    def __init__(
        self,
        connection: sqlite3.Connection,
        markable: Markable,
        snapshots: dict[str, Snapshot],
        reservations: Reservations,
    ) -> None:
        snapshot = up_to_date(snapshots.get(markable.name), connection, markable.name)
        snapshots[markable.name] = snapshot
        self.markable = markable
        self.all_work = snapshot.all_work
        self.groups = snapshot.groups
        self.marks = snapshot.marks
        self._snapshot = snapshot
        self._reservations = reservations
        self._item_ids = {item.id for item in markable.rubric}

    def members(self, key: str) -> list[StudentWork]:
        """Return the work of every student whom a mark saved under `key` would cover.

        A key identifies either one student's work, or a group of work that is marked together.
        """
        return self._snapshot.by_key.get(key, [])

    def on_show(self, key: str, own_key: str) -> StudentWork:
        """Return the member of a group to show: the one with `own_key`, or else the first.

        Somebody who is marked apart does not stand for the group.
        """
        members = self.members(key)
        chosen = [work for work in members if work.own_key == own_key]
        following = [work for work in members if self.key_for(work) == key]
        return (chosen or following or members)[0]

    def key_for(self, work: StudentWork) -> str:
        """Return the id under which the marker's mark for this student's work is stored.

        Students who gave the same answer share one id, `work.group_key`. A student who was marked
        individually has a separate id, `work.own_key`.
        """
        return work.own_key if work.own_key in self.marks else work.group_key

    def is_marked(self, work: StudentWork) -> bool:
        return self._counts_as_marked(mark_of(work, self.marks))

    def progress(self) -> tuple[int, int]:
        """Return how many of the queued students are marked, and how many there are in all."""
        counts = self._snapshot.counts
        marked = sum(count for mark, count in counts.items() if self._counts_as_marked(mark))
        return marked, len(self._snapshot.queued)

    def item_uses(self) -> Counter[int]:
        """Count how many students were given each rubric item, by the item's id."""
        uses: Counter[int] = Counter()
        for mark, count in self._snapshot.counts.items():
            if mark is not None:
                for item_id in mark.items:
                    uses[item_id] += count
        return uses

    def effect_of_removing(self, item_id: int) -> Removal:
        """Count the students whose marks would change if this item left the rubric."""
        rubric = tuple(item for item in self.markable.rubric if item.id != item_id)
        without = msgspec.structs.replace(self.markable, rubric=rubric)
        changed = unmarked = 0
        for mark, count in self._snapshot.counts.items():
            before, after = score_of(self.markable, mark), score_of(without, mark)
            if before != after:
                changed += count
                unmarked += count if after is None else 0
        return Removal(item_id, self.item_uses()[item_id], changed, unmarked)

    def open_elsewhere(self) -> dict[str, list[str]]:
        """Return who is marking what in other browser tabs, as {group's key: markers' names}.

        A group is a set of students whose work is marked together.
        """
        markers: dict[str, list[str]] = {}
        for reservation in self._reservations.of_other_tabs(self.markable.name):
            if members := self.members(reservation.key):
                markers.setdefault(members[0].group_key, []).append(reservation.marker)
        return markers

    def next_free(self, after: str = "") -> str | None:
        """Return the id of the next unmarked work that is not open in another browser tab.

        Return None if there is none. The search starts after the work whose id is `after`, and
        wraps round to the start of the queue.
        """
        taken = self.open_elsewhere()
        current = {work.group_key for work in self.members(after)}
        start = next((i for i, group in enumerate(self.groups, 1) if group.key in current), 0)
        for group in self.groups[start:] + self.groups[:start]:
            if group.key in taken:
                continue
            for work in group.members:
                # Somebody who is marked apart is not reached by the group's mark.
                key = work.own_key if work.own_key in self.marks else group.key
                if key != after and not self.is_marked(work):
                    return key
        return None

    def _counts_as_marked(self, mark: Mark | None) -> bool:
        if mark is None:
            return False
        return self.markable.kind == "function" or mark.gives_a_score(self._item_ids)


def up_to_date(old: Snapshot | None, connection: sqlite3.Connection, markable: str) -> Snapshot:
    """Return an up-to-date snapshot of the marks for the question or function `markable`.

    To save time, the earlier snapshot `old` is reused where possible, and only the marks that have
    changed since are read.
    """
    mark_store = MarkStore(connection)
    # Both are read first. An action that comes meanwhile is then applied twice, to no effect.
    edition, latest = database.fact(connection, database.EDITION), mark_store.latest_action()
    if old is None or old.edition != edition:
        all_work = WorkStore(connection).of_class(markable)
        return _new_snapshot(edition, latest, all_work, mark_store.marks(markable))
    changes = mark_store.marks_changed_since(markable, old.latest_action)
    if not changes:
        return replace(old, latest_action=latest)
    marks = {key: mark for key, mark in (old.marks | changes).items() if mark is not None}
    changed: set[StudentWork] = set()
    for key in changes:
        changed |= old.queued.intersection(old.by_key.get(key, ()))
    counts = old.counts.copy()
    counts.subtract(mark_of(work, old.marks) for work in changed)
    counts.update(mark_of(work, marks) for work in changed)
    return replace(old, latest_action=latest, marks=marks, counts=+counts)  # + drops the zeros


def _new_snapshot(
    edition: str, latest_action: int, all_work: list[StudentWork], marks: dict[str, Mark]
) -> Snapshot:
    all_work.sort(key=lambda work: work.own_key)
    by_key: dict[str, list[StudentWork]] = {}
    for work in all_work:
        for key in {work.own_key, work.group_key}:
            by_key.setdefault(key, []).append(work)
    keys = {work.group_key for work in all_work if work.is_queued}
    # The largest first. After that the digests decide, so the order gives no name away.
    ranked = sorted(keys, key=lambda key: (-len(by_key[key]), key))
    groups = [WorkGroup(key, by_key[key]) for key in ranked]
    queued = frozenset(work for group in groups for work in group.members)
    counts = Counter(mark_of(work, marks) for work in queued)
    return Snapshot(edition, latest_action, all_work, by_key, groups, queued, marks, counts)
