"""grade show: one mark, explained for the instructor. It writes no file."""

import difflib
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import msgspec

from grader.classroom.batch import changes, marks
from grader.classroom.batch.marks import Marks, Standing
from grader.classroom.batch.store import manifest_of
from grader.classroom.batch.students import StudentFiles
from grader.classroom.lms.cells import label, words
from grader.classroom.review.scoring import Review
from grader.cli.output import say, say_list
from grader.errors import GradeError
from grader.grading.assembly import HiddenFailure
from grader.grading.report import words as wording
from grader.grading.report.words import points
from grader.result import CheckResult


class _Stored(msgspec.Struct):
    fingerprint: str
    score: float | None
    problem: str = ""
    checks: list[CheckResult] = []
    review: Review = Review()


def run_show(options: Namespace) -> int:
    folder = options.results
    assignment, known = manifest_of(folder).assignment, marks.read(folder)
    one = _find(known, " ".join(options.student), folder)
    files = StudentFiles(folder, one.folder)
    final = "no mark" if one.final is None else f"{points(one.final)}/{points(known.out_of)}"
    say(f"{one}, {assignment}: {'pending' if one.is_pending else final}")
    facts = {"Group": one.group, "Handed in": one.submitted, "Due": one.due}
    facts |= {"Excused": "yes, so no mark goes to the LMS" * one.excused}
    facts |= {"Needs a look": one.concern, "Report": str(files.report) if one.handed_in else ""}
    for name, fact in facts.items():
        if fact:
            say(f"{name}: {fact}")
    say_list("Held back from the LMS", [str(doubt) for doubt in one.doubts])
    if one.handed_in:
        _say_losses(one, files)
    raw = changes.mark(one.raw) if one.handed_in else "none"
    steps = [f"{raw:>6}  {'From the checks' if one.handed_in else 'Nothing is handed in'}"]
    steps += [f"{points(step.score):>6}  {step.reason}" for step in one.adjustments]
    say_list("The mark", steps)
    history = [change for change in known.history if change.student == one.id]
    say_list("History", [f"{c.time:%Y-%m-%d %H:%M}  {changes.in_words(c)}" for c in history])
    if edited := known.edited_since(folder):
        say()
        say(f"This is from before {edited[0]} was edited. Run the batch again to apply that.")
    return 0


def _find(known: Marks, who: str, folder: Path) -> Standing:
    if found := who if who in known.students else known.directory().find(who, str(folder)):
        return known.students[found]
    everyone, wanted = known.students.values(), set(words(who))
    near = [
        one for one in everyone if wanted and wanted <= {*words(" ".join([str(one), *one.aliases]))}
    ]
    near = near or [one for one in everyone if one.group and label(one.group) == label(who)]
    if len(near) == 1:
        return near[0]
    names = {one.name or one.id: one for one in everyone}
    near = near or [names[name] for name in difflib.get_close_matches(who, names)]
    advice = f" Is it {' or '.join(map(str, near[:6]))}?" if near else ""
    raise GradeError(f"{folder} has no one student called {who}.{advice}")


def _say_losses(one: Standing, files: StudentFiles) -> None:
    try:
        stored = msgspec.json.decode(files.result.read_bytes(), type=_Stored)
    except (OSError, msgspec.DecodeError) as error:
        raise GradeError(f"{files.result} is missing or damaged. Run the batch again.") from error
    if stored.score != one.raw:
        raise GradeError("The last batch did not finish. Run it again.")
    if stored.problem and stored.problem not in one.concern:
        say(f"Not graded: {stored.problem}")
    private = files.private(stored.fingerprint)
    lost = [check for check in stored.checks if check.status != "passed"]
    lines: list[str] = []
    for check in lost:
        if not (check.extra and check.is_untouched):
            lines += _loss(check, private.hidden.get(check.id) if private else None)
    say_list("Lost points", lines or ["None."] * bool(stored.checks))
    if any(check.hidden or check.private for check in lost):
        say()
        say(
            "Hidden cases are for you alone: a student's report says only that they failed."
            if private
            else "These results kept no hidden cases. Run the batch again to see them."
        )
    say_list("From the markers", list(_by_hand(stored.review)))


def _by_hand(review: Review) -> Iterator[str]:
    for answer in review.answers:
        score = "not marked yet, out of " if answer.score is None else f"{points(answer.score)}/"
        yield f"{answer.name}: {score}{points(answer.max_score)}"
        yield from (f"    {one.points:+g} {one.text}" for one in answer.reasons)
        yield from [f"    {answer.comment}"] if answer.comment else []
    for function in review.functions:
        yield f"{function.name}: {function.change:+g} {function.comment}"
        yield from (f"    {one.place or 'On a line'}: {one.text}" for one in function.lines)


def _loss(check: CheckResult, secret: HiddenFailure | None) -> Iterator[str]:
    lost, most = points(check.max_score - check.score), points(check.max_score)
    status = wording.STATUS[check.status][1]
    opening = f"{check.id}: {lost} of {most}{' bonus' * check.extra} lost"
    if check.cause and not secret:
        yield f"{opening}, which follows from {check.cause}."
        return
    yield f"{opening} ({status}). The check: {check.title}"
    if secret:
        kind = "private" if check.private else "hidden"
        lines = [f"On a {kind} case: {secret.message}", *wording.evidence(secret.evidence)]
    else:
        lines = [check.message, *wording.details(check)]
    yield from (f"    {line}" for line in lines)
