"""grade batch."""

from argparse import Namespace
from collections import Counter
from dataclasses import fields

from grader.classroom.batch import changes, holds
from grader.classroom.batch.request import Request
from grader.classroom.batch.run import Batch
from grader.cli.held import say_holds
from grader.cli.output import progress, say, say_list
from grader.grading.report.words import command, points

_MOST_LISTED = 20


def run_batch(options: Namespace) -> int:
    batch = Batch(
        Request(**{field.name: getattr(options, field.name) for field in fields(Request)})
    )
    size = len(batch.who.students)
    with progress(f"Grading {size} students", size) as advance:
        batch.run(advance)
    say_holds(holds.of_class(batch.marks), "index.html")
    everyone = batch.marks.students
    lines = batch.marks.in_order()
    unchanged = sum(one.handed_in for one in lines) - batch.tally.newly_graded
    say(
        f"{batch.assignment.name}: {len(lines)} students, {batch.tally.newly_graded} graded now, "
        f"{unchanged} unchanged, {sum(one.final is None for one in lines)} without a mark, "
        f"{sum(bool(one.doubts) for one in lines)} held."
    )
    for fact in batch.facts:
        say(fact)
    changed = [
        f"{everyone.get(change.student, change.student)}: {changes.in_words(change)}"
        for change in batch.changes
        if not change.is_first
    ]
    absent = [
        f"{one} is in {batch.who.source}, but has no submission."
        + " Excused." * (one.status == "excused")
        + ("" if one.final is None else f" Mark: {points(one.final)}.")
        for one in lines
        if not one.handed_in
    ]
    _list(f"Changed marks ({len(changed)})", changed, most=10 * _MOST_LISTED)
    urgent_first = sorted(lines, key=lambda one: one.final is not None and not one.is_held_back)
    _list("Needs a look", [f"{one}: {one.concern}" for one in urgent_first if one.concern])
    _list("Handed in nothing", absent)
    # What is said once must not be crowded out by what is said of one student after another.
    endings = Counter(notice[-20:] for notice in batch.notices)
    _list("Notices", sorted(batch.notices, key=lambda notice: endings[notice[-20:]]))
    _list("Written", [str(path) for path in batch.written])
    out = command(options.out)
    say()
    if pending := sum(one.is_pending for one in lines):
        say(f"Pending: {pending}, with an answer that has no mark yet. They are not uploaded.")
        say(f"To mark them: grade review {out}, and then run this again.")
    if batch.comparison and (found := batch.comparison.summary()):
        page = options.out / "similar.html"
        say(f"Similar work, which may be worth reading: {found}, in {page}")
    say(f"To explain a mark: grade show {out} STUDENT")
    say(f"To adjust marks, edit the policies, extensions, overrides or groups in {options.out}.")
    if batch.marks.canvas:
        say(f"To post them: grade canvas push {out} {command(batch.marks.canvas)}")
    return 0


def _list(heading: str, items: list[str], most: int = _MOST_LISTED) -> None:
    more = [f"… and {len(items) - most} more, in index.html"] if items[most:] else []
    say_list(heading, items[:most] + more)
