"""The files that describe a whole class."""

import csv
import io
import statistics
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from grader.authoring.assignment import Assignment
from grader.batch import changes
from grader.batch.marks import Marks, Standing
from grader.batch.students import StudentFiles
from grader.batch.summary import Summary
from grader.files import digest, replacing
from grader.lms.archive import Notice
from grader.lms.cells import as_text
from grader.lms.gradebook import Gradebook
from grader.lms.student import Student
from grader.plot import Plot
from grader.report import html
from grader.report.words import points, printable

_MOST_CHANGES_SHOWN = 1000


def grades_csv(assignment: Assignment, marks: Marks) -> bytes:
    names = [task.name for task in assignment.graded]
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    first = ["student", "score", "max_score", "status", "name", "raw_score", "bonus"]
    writer.writerow([*first, *names, *assignment.questions, "adjustments", "needs_a_look"])
    for _, one in sorted(marks.students.items()):
        bonus = None if one.raw is None else one.bonus + one.bonus_by_hand
        adjustments = "; ".join(adjustment.reason for adjustment in one.adjustments)
        cells = [one.id, one.final, marks.out_of, one.shown_status, one.name, one.raw, bonus]
        cells += [*map(one.functions.get, names), *map(one.answers.get, assignment.questions)]
        cells += [adjustments, one.concern]
        writer.writerow(map(_cell, cells))
    return buffer.getvalue().encode()


def fill(gradebook: Gradebook, students: Sequence[Student], marks: Marks, notice: Notice) -> int:
    """Returns how many cells were filled."""
    count = 0
    for student in students:
        one = marks.students[student.id]
        if one.final is None or one.is_held_back:
            continue
        for person in student.people:
            if one.is_default_zero and gradebook.has_mark(person):
                why = "They have a mark there, which a zero for no work does not replace."
            else:
                why = gradebook.enter(person, one.final / marks.out_of)
            if why:
                notice(f"The cell of {person} is left alone. {why}")
            count += not why
    return count


def class_page(
    assignment: Assignment,
    marks: Marks,
    summary: Summary,
    notices: list[str],
    facts: list[str],
    similar: int | None,
) -> str:
    """`similar` counts the pairs, if work was compared."""
    lines = marks.in_order()
    scores = [one.final for one in lines if one.final is not None]
    history = [change for change in marks.history if not change.is_first]
    history.sort(key=lambda change: change.time, reverse=True)
    return html.render(
        "class.html",
        assignment=assignment,
        marks=marks,
        lines=lines,
        address=_address,
        graded=sum(one.status == "graded" for one in lines),
        averages=(statistics.mean(scores), statistics.median(scores)) if scores else None,
        histogram=_histogram(scores, marks.out_of),
        lessons=summary.lessons(),
        passes=summary.passes,
        history=history[:_MOST_CHANGES_SHOWN],
        changed=len(history),
        in_words=changes.in_words,
        notices=notices,
        facts=facts,
        similar=similar,
        **html.script("class.js"),
    )


def _address(one: Standing) -> str:
    return f"students/{quote(one.folder)}/report.html"


def _histogram(scores: list[float], out_of: float) -> Plot:
    counts = [0] * 11  # Full marks get a bar of their own.
    for score in scores:
        counts[min(int(score * 10 / out_of + 1e-9), 10)] += 1
    edges = [points(out_of * tenth / 10) for tenth in range(11)]
    ranges = [f"from {edges[i]} to under {edges[i + 1]}" for i in range(10)]
    ranges.append(f"with {edges[10]}{' or more' * (max(scores, default=0) > out_of)}")
    listed = ", ".join(f"{n} {words}" for n, words in zip(counts, ranges, strict=True) if n)
    caption = f"Students by final mark: {listed}." if scores else "Nobody has a mark."
    return Plot(caption, "final mark", "students").bars(edges, counts)


def write_feedback_zip(
    folder: Path, students: Sequence[Student], marks: Marks, notice: Notice
) -> bool:
    """Reports under the names by which Canvas or Moodle takes them back."""
    reports = dict(_to_hand_back(students, marks, notice))
    path = folder / "feedback.zip"
    state = digest({name: one.report.encode() for name, one in reports.items()}).encode()
    with suppress(FileNotFoundError, zipfile.BadZipFile), zipfile.ZipFile(path) as existing:
        if existing.comment == state:
            return bool(reports)
    if reports or path.exists():  # An old one must not be left to be uploaded.
        with (
            replacing(path) as file,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            archive.comment = state
            for name, one in reports.items():
                archive.write(StudentFiles(folder, one.folder).report, name)
    return bool(reports)


def _to_hand_back(
    students: Sequence[Student], marks: Marks, notice: Notice
) -> Iterator[tuple[str, Standing]]:
    if any(student.is_group for student in students):
        notice(
            "Groups are left out of feedback.zip, as some Moodle releases would hand a group's "
            "report to the participant with the same number. The reports are in students/."
        )
    steps = defaultdict(set)  # by group
    for one in marks.students.values():
        steps[one.group].add(tuple(one.adjustments))
    for student in students:
        one = marks.students[student.id]
        if one.is_held_back:
            continue
        if (
            student.feedback
            and student.stands_for_a_group
            and one.group
            and len(steps[one.group]) > 1
        ):
            notice(
                f"{one.group} is left out of feedback.zip: Canvas would hand one member's report "
                "to all, and their adjustments differ."
            )
        elif student.feedback and not student.is_group:
            yield student.feedback, one


def _cell(value: object) -> str:
    if isinstance(value, int | float):
        return points(value)
    return as_text(printable(" ".join(str(value or "").splitlines())))
