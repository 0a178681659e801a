"""grade batch."""

from argparse import Namespace
from dataclasses import fields

from grader.batch.run import Batch, Request
from grader.cli.output import progress, say

_MOST_LISTED = 20


def run_batch(options: Namespace) -> int:
    batch = Batch(
        Request(**{field.name: getattr(options, field.name) for field in fields(Request)})
    )
    with progress(f"Grading {len(batch.students)} students", len(batch.students)) as advance:
        batch.run(advance)
    lines = batch.summary.in_order()
    ungraded = sum(line.score is None for line in lines)
    say(
        f"{batch.assignment.name}: {len(lines)} students, {batch.newly_graded} graded now, "
        f"{len(lines) - batch.newly_graded} unchanged, {ungraded} without a mark."
    )
    for fact in batch.facts():
        say(fact)
    _list("Needs a look", [f"{line.student}: {line.concern}" for line in lines if line.concern])
    _list("Notices", batch.notices)
    _list("Written", [str(path) for path in batch.written])
    say()
    say(f"To adjust marks, edit the late policy, extensions or overrides in {options.out}.")
    return 0


def _list(heading: str, items: list[str]) -> None:
    if items:
        say()
        say(f"{heading}:")
    for item in items[:_MOST_LISTED]:
        say(f"  {item}")
    if len(items) > _MOST_LISTED:
        say(f"  … and {len(items) - _MOST_LISTED} more, in index.html")
