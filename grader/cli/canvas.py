"""The commands `grade canvas pull` and `grade canvas push`, and what they print."""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from grader.classroom.batch.changes import points_or_none
from grader.classroom.batch.doubts import holds_of
from grader.classroom.canvas import api
from grader.classroom.canvas.plan import Posting
from grader.cli.instructor import say_holds
from grader.cli.output import progress, say, say_list
from grader.errors import GradeError
from grader.grading.report.words import command, points

# These need canvasapi, so they are imported only once `_connect` has found it.
if TYPE_CHECKING:
    from grader.classroom.canvas.client import Client
    from grader.classroom.canvas.push import Pusher


def run_pull(options: Namespace) -> int:
    """Fetch an assignment's submissions from Canvas into a folder, and print what came."""
    client = _connect(options)
    from grader.classroom.canvas.pull import Puller

    puller = Puller(client, options.out)
    size = len(puller.submissions)
    with progress(f"Fetching the work of {size} students", size) as advance:
        puller.run(advance)
    listed = ", ".join(f"{count} {what}" for what, count in puller.pull.counts().items() if count)
    say(f"{puller.assignment.name}: {size} students; {listed or 'nothing is handed in'}.")
    say(f"Fetched {puller.fetched} new files into {options.out}.")
    if puller.pull.deducts:
        say("This course has a late policy in Canvas, which deducts from the marks by itself.")
    problems = puller.pull.problems()
    say_list("Not fetched", problems)
    say()
    say(f"To grade them: grade batch ASSIGNMENT {command(options.out)} --out results")
    return 1 if problems else 0


def run_push(options: Namespace) -> int:
    """Show what would change in Canvas, ask, and then post the marks and reports."""
    client = _connect(options)
    from grader.classroom.canvas.push import prepared

    with prepared(
        client, options.results, with_reports=not options.no_reports, replaces=options.replace_marks
    ) as pusher:
        _say_plan(pusher)
        if options.dry_run:
            return 0
        pusher.note_arrivals()
        waiting = len(pusher.waiting)
        if not waiting:
            return 0
        if not (options.yes or _agrees()):
            say("Nothing was posted.")
            return 0
        with progress(f"Posting for {waiting} students", waiting) as advance:
            pusher.run(advance)
    say(f"Posted for {len(pusher.posted)} of {waiting} students.")
    _say_held(pusher.failed)
    _say_reasons("Not posted", pusher.failed)
    if len(pusher.posted) == waiting:
        return 0
    say()
    say("Run this again for the rest. Nothing will be posted twice.")
    return 1


def _connect(options: Namespace) -> "Client":
    """Make a Canvas client for the assignment whose URL was given on the command line."""
    address = api.parse_address(options.address)
    try:
        from grader.classroom.canvas.client import Client
    except ImportError as error:
        raise GradeError("This needs canvasapi: python -m pip install canvasapi") from error
    return Client(address, api.token())


def _say_plan(pusher: "Pusher") -> None:
    """Print what `grade canvas push` would post for each student, and the totals."""
    postings, waiting = pusher.postings, pusher.waiting
    _say_held(postings)
    say(f"{pusher.assignment.name}, out of {points_or_none(pusher.assignment.points_possible)}.")
    say_list("To post", [str(posting) for posting in waiting])
    _say_reasons("Left alone", postings)
    marks = sum(posting.sends_mark for posting in waiting)
    reports = sum(bool(posting.report) for posting in waiting)
    held = sum(bool(posting.doubts) for posting in postings)
    left = sum(bool(posting.why_not) for posting in postings)
    say()
    say(
        f"Marks to post: {marks}. Reports to post: {reports}. Up to date: "
        f"{len(postings) - len(waiting) - held - left}. Held: {held}. Left alone: {left}."
    )
    if waiting:
        say(_who_sees_them(waiting))


def _who_sees_them(postings: Sequence[Posting]) -> str:
    """Return the sentence that says when students will see what is posted."""
    at_once = sum(posting.is_seen_at_once for posting in postings)
    if at_once == len(postings):
        return "Students will see them at once."
    if not at_once:
        return "Students see them once you post the grades in Canvas."
    return (
        f"{at_once} of these students will see them at once, as their grades are posted already. "
        "The rest will once you post the grades in Canvas."
    )


def _say_held(postings: Sequence[Posting]) -> None:
    say_holds(holds_of((posting.student, posting.doubts) for posting in postings))


def _say_reasons(heading: str, postings: Sequence[Posting]) -> None:
    """Print the students for whom nothing is sent to Canvas, grouped by the reason."""
    by_reason = defaultdict(list)
    for posting in postings:
        if posting.why_not:
            ours = "" if posting.points is None else f", {points(posting.points)} here"
            by_reason[posting.why_not].append(f"  {posting.student}{ours}")
    lines = []
    for reason, students in by_reason.items():
        lines += [reason, *students]
    say_list(heading, lines)


def _agrees() -> bool:
    """Ask the instructor whether to post."""
    try:
        return input("Post them? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        print()
        raise GradeError("Nothing was posted, as there was no answer. Add --yes to post.") from None
