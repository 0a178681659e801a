"""grade canvas pull, and grade canvas push."""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from grader.classroom.batch import holds
from grader.classroom.batch.changes import mark
from grader.classroom.batch.marks import is_same_mark
from grader.classroom.batch.store import locked, manifest_of
from grader.classroom.canvas import address
from grader.classroom.canvas.plan import Step
from grader.classroom.lms.cells import natural
from grader.cli.held import say_holds
from grader.cli.output import progress, say, say_list
from grader.errors import GradeError
from grader.grading.report.words import command

if TYPE_CHECKING:
    from grader.classroom.canvas.client import Client
    from grader.classroom.canvas.push import Pusher


def run_pull(options: Namespace) -> int:
    client = _connect(options)
    from grader.classroom.canvas.pull import Puller

    puller = Puller(client, options.out)
    size = len(puller.submissions)
    with progress(f"Fetching the work of {size} students", size) as advance:
        puller.run(advance)
    students = puller.pull.students
    counts = {
        "handed in": sum(bool(one.submitted or one.uploads) for one in students),
        "late": sum(one.late for one in students),
        "with a due date of their own": sum(one.due != puller.pull.due for one in students),
        "excused": sum(one.excused for one in students),
        "groups": len({one.group for one in students} - {""}),
    }
    listed = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
    say(f"{puller.assignment.name}: {size} students; {listed or 'nothing is handed in'}.")
    say(f"Fetched {puller.fetched} new files into {options.out}.")
    if puller.pull.deducts:
        say("This course has a late policy in Canvas, which deducts from the marks by itself.")
    problems = [
        f"{one.name} ({one.id}), {upload.name}: {upload.problem}"
        for one in students
        for upload in one.uploads
        if upload.problem
    ]
    say_list("Not fetched", problems)
    say()
    say(f"To grade them: grade batch ASSIGNMENT {command(options.out)} --out results")
    return 1 if problems else 0


def run_push(options: Namespace) -> int:
    client = _connect(options)
    from grader.classroom.canvas.push import Pusher

    manifest_of(options.results)
    with locked(options.results):
        pusher = Pusher(
            client,
            options.results,
            with_reports=not options.no_reports,
            replaces=options.replace_marks,
        )
        waiting = _say_plan(pusher)
        if options.dry_run:
            return 0
        pusher.settle()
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
    if len(pusher.posted) < waiting:
        say()
        say("Run this again for the rest. Nothing will be posted twice.")
    return 0 if len(pusher.posted) == waiting else 1


def _connect(options: Namespace) -> "Client":
    where = address.parse(options.address)
    try:
        from grader.classroom.canvas.client import Client
    except ImportError as error:
        raise GradeError("This needs canvasapi: python -m pip install canvasapi") from error
    return Client(where, address.token())


def _say_plan(pusher: "Pusher") -> int:
    """Print what a push would do, and return how many students it has something to post for."""
    assignment = pusher.assignment
    steps = sorted(pusher.steps, key=lambda step: natural(step.student.id))
    _say_held(steps)
    say(f"{assignment.name}, out of {mark(assignment.points_possible)}.")
    waiting = [step for step in steps if step.has_work]
    say_list("To post", [f"{step.student}: {_described(step)}" for step in waiting])
    _say_reasons("Left alone", steps)
    marks, reports = sum(s.sends_mark for s in waiting), sum(bool(s.report) for s in waiting)
    held, left = sum(bool(s.doubts) for s in steps), sum(bool(s.why_not) for s in steps)
    say()
    say(
        f"Marks to post: {marks}. Reports to post: {reports}. Up to date: "
        f"{len(steps) - len(waiting) - held - left}. Held: {held}. Left alone: {left}."
    )
    if waiting:
        say(_who_sees_them(waiting))
    return len(waiting)


def _who_sees_them(steps: Sequence[Step]) -> str:
    at_once = sum(step.is_seen_at_once for step in steps)
    if at_once == len(steps):
        return "Students will see them at once."
    if not at_once:
        return "Students see them once you post the grades in Canvas."
    return (
        f"{at_once} of these students will see them at once, as their grades are posted already. "
        "The rest will once you post the grades in Canvas."
    )


def _say_held(steps: Sequence[Step]) -> None:
    say_holds(holds.grouped((step.student, doubt) for step in steps for doubt in step.doubts))


def _described(step: Step) -> str:
    deduction = ", less Canvas's own late deduction" * step.is_deducted
    if not step.sends_mark:
        return f"a new report; the mark stays {mark(step.points)}{deduction}"
    if is_same_mark(step.now, step.points):
        return f"{mark(step.points)} again, for their new work{deduction}"
    return f"{mark(step.now)} → {mark(step.points)}{deduction}"


def _say_reasons(heading: str, steps: Sequence[Step]) -> None:
    by_reason = defaultdict(list)
    for step in steps:
        ours = "" if step.points is None else f", {mark(step.points)} here"
        if step.why_not:
            by_reason[step.why_not].append(f"  {step.student}{ours}")
    say_list(heading, [line for why, who in by_reason.items() for line in (why, *who)])


def _agrees() -> bool:
    try:
        return input("Post them? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        print()
        raise GradeError("Nothing was posted, as there was no answer. Add --yes to post.") from None
