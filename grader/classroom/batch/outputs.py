"""Makes the files that describe a whole class: grades.csv, feedback.zip and index.html."""

import csv
import io
import statistics
import zipfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from grader.checks.assignment import Assignment
from grader.classroom.batch import changes
from grader.classroom.batch.class_list import ClassList
from grader.classroom.batch.doubts import holds_in_class
from grader.classroom.batch.marks import Marks, StudentMark
from grader.classroom.batch.student_results import StudentFiles
from grader.classroom.batch.summary import Summary
from grader.classroom.doubt import Notice, Notify
from grader.classroom.lms.cells import not_a_formula
from grader.classroom.lms.roster import MOODLE
from grader.files import digest, replacing
from grader.grading.report import html
from grader.grading.report.words import points, printable
from grader.values.plot import Plot

_MOST_CHANGES_SHOWN = 1000


def grades_csv(assignment: Assignment, marks: Marks) -> bytes:
    """Return grades.csv, which has a row for each student and a column for each function.

    The figures of accuracy checks come last.
    """
    checks = list(assignment.checks)
    for task in assignment.notebook_tasks.values():
        checks += task.checks
    measuring = [check.id for check in checks if check.kind == "accuracy"]
    functions = assignment.graded_names
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    first = ["student", "score", "max_score", "status", "name", "raw_score", "bonus"]
    last = ["adjustments", "needs_a_look", "held_score", "held_because"]
    writer.writerow([*first, *functions, *assignment.questions, *last, *measuring])
    for _, mark in sorted(marks.students.items()):
        bonus = None if mark.raw is None else mark.bonus + mark.bonus_by_hand
        adjustments = "; ".join(adjustment.reason for adjustment in mark.adjustments)
        # People copy `score` into gradebooks, so a held mark stands in a column of its own.
        score = None if mark.doubts else mark.final
        held_score = mark.final if mark.doubts else None
        cells = [mark.id, score, marks.out_of, mark.shown_status, mark.name, mark.raw, bonus]
        cells += map(mark.functions.get, functions)
        cells += map(mark.answers.get, assignment.questions)
        cells += [adjustments, mark.concern, held_score, " ".join(map(str, mark.doubts))]
        # A figure is not rounded as points are.
        writer.writerow([*map(_cell, cells), *map(mark.measured.get, measuring)])
    return buffer.getvalue().encode()


def _cell(value: object) -> str:
    """Format a value as one line for grades.csv, so that a spreadsheet cannot run it as a formula.

    Numbers are formatted as points.
    """
    if isinstance(value, int | float):
        return points(value)
    return not_a_formula(printable(" ".join(str(value or "").splitlines())))


def write_feedback_zip(folder: Path, class_list: ClassList, marks: Marks, notify: Notify) -> bool:
    """Write the students' reports to feedback.zip, and say whether the zip has any report in it.

    Each report is named so that Canvas or Moodle will deliver it to the right student.
    """
    reports = _to_hand_back(class_list, marks, notify)
    path = folder / "feedback.zip"
    state = digest({name: mark.report.encode() for name, mark in reports.items()}).encode()
    with suppress(FileNotFoundError, zipfile.BadZipFile), zipfile.ZipFile(path) as existing:
        if existing.comment == state:
            return bool(reports)
    if reports or path.exists():  # An old one must not be left to be uploaded.
        with (
            replacing(path, private=True) as file,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            archive.comment = state
            for name, mark in reports.items():
                archive.write(StudentFiles(folder, mark.folder).report, name)
    return bool(reports)


def _to_hand_back(class_list: ClassList, marks: Marks, notify: Notify) -> dict[str, StudentMark]:
    """Choose the students whose reports go in feedback.zip, and map each file name to its mark.

    A report is left out if the mark is being withheld, or if the LMS might show it to the wrong
    student.
    """
    if class_list.layout == "moodle" and not (
        class_list.roster and class_list.roster.format is MOODLE
    ):
        notify(
            Notice(
                "no_worksheet",
                "No report is in feedback.zip: only Moodle's grading worksheet shows whether these "
                "are groups, whose reports could reach other students. Give it with --gradebook.",
            )
        )
        return {}
    if any(student.is_group for student in class_list.students):
        notify(
            Notice(
                "moodle_groups",
                "Groups are left out of feedback.zip, as some Moodle releases would hand a group's "
                "report to the participant with the same number. The reports are in students/.",
            )
        )
    group_reports = defaultdict(set)
    for mark in marks.students.values():
        group_reports[mark.group].add(mark.report)
    reports = {}
    for student in class_list.students:
        mark = marks.students[student.id]
        if mark.is_held_back or student.is_group or not student.feedback:
            continue
        if student.shares_a_mark and len(group_reports[mark.group]) > 1:
            notify(
                Notice(
                    "group_reports_differ",
                    f"{mark.group} is left out of feedback.zip: Canvas would hand one member's "
                    "report to all, and their reports differ.",
                )
            )
            continue
        reports[student.feedback] = mark
    return reports


def class_page(
    assignment: Assignment,
    marks: Marks,
    summary: Summary,
    notices: list[str],
    facts: list[str],
    similar: int | None,
) -> str:
    """Return the HTML of index.html, the instructor's overview of the class.

    `facts` are lines about how the class was graded. `similar` is the number of groups of similar
    submissions, or None if submissions were not compared.
    """
    lines = marks.in_order()
    scores = [line.final for line in lines if line.final is not None]
    histogram = _histogram(scores, marks.out_of, "final mark")
    if any(line.is_pending for line in lines):  # Final marks would then show only a few.
        raw = [line.raw for line in lines if line.raw is not None]
        histogram = _histogram(raw, assignment.max_score, "mark from the checks")
    history = [change for change in marks.history if not change.is_first]
    history.sort(key=lambda change: change.time, reverse=True)
    return html.render(
        "class.html",
        assignment=assignment,
        marks=marks,
        lines=lines,
        holds=holds_in_class(marks),
        graded=sum(line.status == "graded" for line in lines),
        averages=(statistics.mean(scores), statistics.median(scores)) if scores else None,
        histogram=histogram,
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


def _histogram(scores: list[float], out_of: float, label: str) -> Plot:
    """Plot a histogram of marks, with bars 10% wide and a separate bar for full marks."""
    counts = [0] * 11  # Full marks get a bar of their own.
    for score in scores:
        counts[min(int(score * 10 / out_of + 1e-9), 10) if out_of else 10] += 1
    edges = [points(out_of * tenth / 10) for tenth in range(11)]
    ranges = [f"from {edges[i]} to under {edges[i + 1]}" for i in range(10)]
    has_extra = max(scores, default=0) > out_of
    ranges.append(f"with {edges[10]} or more" if has_extra else f"with {edges[10]}")
    listed = ", ".join(f"{n} {words}" for n, words in zip(counts, ranges, strict=True) if n)
    caption = f"Students by {label}: {listed}." if scores else "Nobody has a mark."
    return Plot(caption, label, "students").bars(edges, counts)
