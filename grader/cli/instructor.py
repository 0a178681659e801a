"""The commands `grade batch` and `grade show`, and what they print."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import fields
from pathlib import Path

from msgspec.structs import replace

from grader.classroom.batch import changes, marks
from grader.classroom.batch.doubts import Hold, holds_in_class
from grader.classroom.batch.instructions import BatchOptions
from grader.classroom.batch.marks import StudentMark
from grader.classroom.batch.run import Batch
from grader.classroom.batch.store import manifest_of
from grader.classroom.batch.student_results import StudentFiles
from grader.classroom.review.scoring import Review
from grader.cli.output import progress, say, say_list
from grader.grading.assembly import HiddenFailure
from grader.grading.report import words
from grader.grading.report.words import command, points
from grader.result import CheckResult

_MOST_LISTED = 20
_MOST_CHANGES = 200
_MOST_DOUBTS = 20
_MOST_STUDENTS = 10  # under one doubt


def run_batch(options: Namespace) -> int:
    """Grade a class, and print a summary with whatever needs the instructor's attention."""
    given = {field.name: getattr(options, field.name) for field in fields(BatchOptions)}
    batch = Batch(BatchOptions(**given))
    size = len(batch.class_list.students)
    with progress(f"Grading {size} students", size) as advance:
        batch.run(advance)
    say_holds(holds_in_class(batch.marks), "index.html")
    _say_totals(batch)
    _say_students(batch)
    _say_some("Notices", batch.notices(rarest_first=True))
    _say_some("Written", [str(path) for path in batch.written])
    _say_next_steps(batch, options.out)
    return 0


def say_holds(holds: Sequence[Hold], whole_list: str = "") -> None:
    """Print the marks that are withheld from the LMS, grouped by doubt, with how to settle each.

    Long lists are cut short only if `whole_list` names a file that has them in full.
    """
    if not holds:
        return
    held: set[str] = set()
    for hold in holds:
        held.update(student.id for student, _ in hold.students)
    say(f"Held marks ({len(held)}), which stay out of the LMS until these doubts are settled:")
    shown = holds[:_MOST_DOUBTS] if whole_list else holds
    for hold in shown:
        say(f"  {hold.doubt.why}")
        students = hold.students[:_MOST_STUDENTS] if whole_list else hold.students
        for student, detail in students:
            say(f"    {student}: {detail}" if detail else f"    {student}")
        if len(students) < len(hold.students):
            say(f"    … and {len(hold.students) - len(students)} more, in {whole_list}")
        say(f"  To settle it: {hold.doubt.remedy}")
        say()
    if len(shown) < len(holds):
        say(f"  … and {len(holds) - len(shown)} more doubts, in {whole_list}")
        say()


def _say_totals(batch: Batch) -> None:
    students = batch.marks.students.values()
    unchanged = sum(student.handed_in for student in students) - batch.newly_graded
    unmarked = sum(student.final is None for student in students)
    held = sum(bool(student.doubts) for student in students)
    say(
        f"{batch.assignment.name}: {len(students)} students, {batch.newly_graded} graded now, "
        f"{unchanged} unchanged, {unmarked} without a mark, {held} held."
    )
    for fact in batch.facts:
        say(fact)


def _say_students(batch: Batch) -> None:
    """Print the students whose marks changed, who need attention, or who handed in nothing."""
    changed = []
    for change in batch.changes:
        if not change.is_first:
            who = batch.marks.students.get(change.student, change.student)
            changed.append(f"{who}: {changes.in_words(change)}")
    _say_some(f"Changed marks ({len(changed)})", changed, most=_MOST_CHANGES)
    concerns = [f"{student}: {student.concern}" for student in batch.marks.needing_a_look()]
    _say_some("Needs a look", concerns)
    absent = []
    for student in batch.marks.in_order():
        if student.handed_in:
            continue
        line = f"{student} is in {batch.class_list.source}, but has no submission."
        if student.status == "excused":
            line += " Excused."
        if student.final is not None:
            line += f" Mark: {points(student.final)}."
        absent.append(line)
    _say_some("Handed in nothing", absent)


def _say_next_steps(batch: Batch, folder: Path) -> None:
    out = command(folder)
    say()
    if pending := sum(student.is_pending for student in batch.marks.students.values()):
        say(f"Pending: {pending}, with an answer that has no mark yet. They are not uploaded.")
        say(f"To mark them: grade review {out}, and then run this again.")
    if batch.comparison and (found := batch.comparison.summary()):
        say(f"Similar work, which may be worth reading: {found}, in {folder / 'similar.html'}")
    say(f"To explain a mark: grade show {out} STUDENT")
    say(f"To adjust marks, edit the policies, extensions, overrides or groups in {folder}.")
    if batch.marks.canvas:
        say(f"To post them: grade canvas push {out} {command(batch.marks.canvas)}")


def _say_some(heading: str, items: list[str], most: int = _MOST_LISTED) -> None:
    """Print the first items of a list under a heading, and say how many more there are."""
    shown = items[:most]
    if len(items) > most:
        shown.append(f"… and {len(items) - most} more, in index.html")
    say_list(heading, shown)


def run_show(options: Namespace) -> int:
    """Explain one student's mark to the instructor. No file is written."""
    folder = options.results
    assignment, known = manifest_of(folder).assignment, marks.read(folder)
    student = known.find(" ".join(options.student), folder)
    files = StudentFiles(folder, student.folder)
    if student.final is not None:
        final = f"{points(student.final)}/{points(known.out_of)}"
    else:
        final = "pending" if student.is_pending else "no mark"
    say(f"{student}, {assignment}: {final}")
    facts = {
        "Group": student.group,
        "Handed in": student.submitted,
        "Due": student.due,
        "Excused": "yes, so no mark goes to the LMS" if student.excused else "",
        "Needs a look": student.concern,
        "Report": str(files.report) if student.handed_in else "",
    }
    for name, fact in facts.items():
        if fact:
            say(f"{name}: {fact}")
    say_list("Held back from the LMS", [str(doubt) for doubt in student.doubts])
    if student.handed_in:
        _say_losses(student, files)
    _say_steps(student)
    history = []
    for change in known.history:
        if change.student == student.id:
            history.append(f"{change.time:%Y-%m-%d %H:%M}  {changes.in_words(change)}")
    say_list("History", history)
    if edited := known.edited_since(folder):
        say()
        say(f"This is from before {edited[0]} was edited. Run the batch again to apply that.")
    return 0


def _say_steps(student: StudentMark) -> None:
    """Print a student's mark from the checks, and then the mark after each adjustment, with why."""
    if student.handed_in:
        lines = [f"{changes.points_or_none(student.raw):>6}  From the checks"]
    else:
        lines = ["  none  Nothing is handed in"]
    for step in student.adjustments:
        lines.append(f"{points(step.score):>6}  {step.reason}")
    say_list("The mark", lines)


def _say_losses(student: StudentMark, files: StudentFiles) -> None:
    """Print where the student lost points, hidden cases included, and what markers said."""
    result = files.read_details(student.raw)
    if result.problem and not student.concern:  # Any concern begins with the problem.
        say(f"Not graded: {result.problem}")
    private = files.private(result.fingerprint)
    hidden = private.hidden if private else {}
    withheld = private.measured if private else {}
    checks = [replace(one, measured=withheld.get(one.id, one.measured)) for one in result.checks]
    say_list("Measured", [f"{one.id}: {words.measured(one)}" for one in checks if one.measured])
    lost = [check for check in checks if check.status != "passed" or check.can_do_better]
    lines: list[str] = []
    for check in lost:
        if not (check.extra and check.is_untouched):
            lines += _loss(check, hidden.get(check.id))
    if result.checks:
        say_list("Lost points", lines or ["None."])
    if any((check.hidden or check.private) and not check.can_do_better for check in lost):
        say()
        if private:
            say("Hidden cases are for you alone: a student's report says only that they failed.")
        else:
            say("These results kept no hidden cases. Run the batch again to see them.")
    say_list("From the markers", list(_from_markers(result.review)))


def _loss(check: CheckResult, secret: HiddenFailure | None) -> Iterator[str]:
    """Yield the lines that explain one failed check. `secret` is its failure on a hidden case."""
    lost, most = points(check.max_score - check.score), points(check.max_score)
    if check.extra:
        most += " bonus"
    opening = f"{check.id}: {lost} of {most} lost"
    if check.can_do_better:
        yield f"{opening}, for a tier that the reference misses too."
        return
    if check.cause and not secret:
        yield f"{opening}, which follows from {check.cause}."
        return
    yield f"{opening} ({words.STATUS[words.outcome(check)][1]}). The check: {check.title}"
    if secret:
        kind = "private" if check.private else "hidden"
        lines = [f"On a {kind} case: {secret.message}", *words.evidence(secret.evidence)]
    else:
        lines = [check.message, *words.details(check)]
    for line in lines:
        yield f"    {line}"


def _from_markers(review: Review) -> Iterator[str]:
    """Yield the lines that give the markers' points and comments."""
    for answer in review.answers:
        if answer.score is None:
            yield f"{answer.name}: not marked yet, out of {points(answer.max_score)}"
        else:
            yield f"{answer.name}: {points(answer.score)}/{points(answer.max_score)}"
        for reason in answer.reasons:
            yield f"    {reason.points:+g} {reason.text}"
        if answer.comment:
            yield f"    {answer.comment}"
    for function in review.functions:
        yield f"{function.name}: {function.change:+g} {function.comment}"
        for remark in function.lines:
            yield f"    {remark.place or 'On a line'}: {remark.text}"
