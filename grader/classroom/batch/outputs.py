"""Makes the files that describe a whole class: grades.csv, feedback.zip and index.html."""

import csv
import io
import statistics
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from grader.checks.assignment import Assignment
from grader.classroom.batch import changes
from grader.classroom.batch.class_list import ClassList
from grader.classroom.batch.doubts import holds_in_class
from grader.classroom.batch.marks import Marks, StudentMark
from grader.classroom.batch.student_results import StoredCheck, StoredResult, StudentFiles
from grader.classroom.doubt import Notice, Notify
from grader.classroom.lms.cells import natural, not_a_formula
from grader.classroom.lms.roster import MOODLE
from grader.files import digest, replacing
from grader.grading.report import html
from grader.grading.report.words import points, printable
from grader.values.plot import Plot

_MOST_CHANGES_SHOWN = 1000
_OBSTACLES = {
    "confinement": "lost points for something that confinement refuses",
    "missing_package": "lost points for an import that failed",
}
_TITLES = {
    "forbidden_call": "a forbidden call",
    "hidden_case": "a fault that only hidden cases show",
    "convention": "another name or way of calling",
    "not_attempted": "no attempt",
    "timeout": "running out of time",
    "crashed": "a crash",
    "unrecognised": "an unrecognised fault",
}
# Each of these reason codes is one fault, whatever else the student is told about it.
_SELF_CONTAINED_REASONS = (
    "returned_none",
    "minimum_not_finite",
    "low_accuracy",
    "high_loss",
    "lower_tier",
)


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


@dataclass
class Lesson:
    """A fault that cost students points, listed under "What to reteach" on the class page."""

    function: str
    title: str
    message: str = ""
    code: str = ""
    example: str | None = None
    students: list[str] = field(default_factory=list)


class _Fault(NamedTuple):
    """Identifies a fault, so that students who lost points in the same way are counted together."""

    function: str
    kind: str
    detail: str = ""  # what tells it from others of its kind, such as the name of a mistake


class Summary:
    """Gathers what the class got right and wrong, one student at a time, for the class page."""

    def __init__(self) -> None:
        self.passes: Counter[str] = Counter()  # by check
        self.confinements: set[str] = set()
        self._lessons: dict[_Fault, Lesson] = {}

    def add(self, result: StoredResult) -> None:
        """Add one student's result to the class's totals of passed checks and common faults."""
        self.confinements.add(result.confinement)
        if result.status != "graded":
            return
        for check in result.checks:
            if check.status == "passed" and check.score == check.max_score:
                self.passes[check.id] += 1
        code = {function.name: function.code for function in result.functions}
        for fault, check in _own_faults(result).items():
            lesson = self._lessons.setdefault(fault, Lesson(check.function, _title(check)))
            lesson.students.append(result.student)
            # The example is the first student by id, whatever the order of grading.
            if lesson.example is None or natural(result.student) < natural(lesson.example):
                lesson.example, lesson.message = result.student, check.message
                needs_no_example = check.mistake or _kind_of_loss(check) == "not_attempted"
                lesson.code = "" if needs_no_example else code[check.function]

    def lessons(self) -> list[Lesson]:
        """List the faults found in the class's work, the most common first, with who made each."""

        def rank(fault: _Fault) -> tuple[int, str, str]:
            lesson = self._lessons[fault]
            return -len(lesson.students), fault.function, fault.detail or lesson.title

        for lesson in self._lessons.values():
            lesson.students.sort(key=natural)
        return [self._lessons[fault] for fault in sorted(self._lessons, key=rank)]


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
    history = [change for change in marks.history if not change.is_first]
    history.sort(key=lambda change: change.time, reverse=True)
    return html.render(
        "class.html",
        assignment=assignment,
        marks=marks,
        lines=lines,
        holds=holds_in_class(marks),
        address=_address,
        graded=sum(line.status == "graded" for line in lines),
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


def _address(student: StudentMark) -> str:
    """Return the link from the class page to a student's report."""
    return f"students/{quote(student.folder)}/report.html"


def _histogram(scores: list[float], out_of: float) -> Plot:
    """Plot a histogram of final marks, with bars 10% wide and a separate bar for full marks."""
    counts = [0] * 11  # Full marks get a bar of their own.
    for score in scores:
        counts[min(int(score * 10 / out_of + 1e-9), 10) if out_of else 10] += 1
    edges = [points(out_of * tenth / 10) for tenth in range(11)]
    ranges = [f"from {edges[i]} to under {edges[i + 1]}" for i in range(10)]
    has_extra = max(scores, default=0) > out_of
    ranges.append(f"with {edges[10]} or more" if has_extra else f"with {edges[10]}")
    listed = ", ".join(f"{n} {words}" for n, words in zip(counts, ranges, strict=True) if n)
    caption = f"Students by final mark: {listed}." if scores else "Nobody has a mark."
    return Plot(caption, "final mark", "students").bars(edges, counts)


def concerns(result: StoredResult) -> list[str]:
    """List the reasons why the instructor should look at this student's result.

    Examples are points lost through what may not be the student's fault, and signs of cheating.
    """
    if result.status in ("missing", "excused"):
        return []
    if result.status != "graded":
        return [result.problem]
    found = [result.problem] if result.problem else []
    found += _concerns_about_checks(result.checks)
    is_wrong = any(check.status in ("failed", "blocked") for check in result.checks)
    has_passed = any(check.status == "passed" for check in result.checks)  # but reached no tier
    if result.score == 0 and not (found or is_wrong or has_passed):
        found.append("Nothing is attempted. Is it the right file?")
    return found + [f"{use}." for use in result.libraries if not use.forbidden]


def _concerns_about_checks(checks: list[StoredCheck]) -> Iterator[str]:
    """Yield a sentence about each failed check that the instructor should look at.

    These are failed imports, actions that the sandbox refused, failures on hidden cases alone,
    crashes and timeouts.
    """
    failing = {check.function for check in checks if check.status != "passed" and not check.hidden}
    obstructed = set()
    for check in checks:
        if check.obstacle and check.function not in obstructed:
            obstructed.add(check.function)
            yield f"`{check.function}` {_OBSTACLES[check.obstacle]}. {check.message}"
        elif check.hidden and not check.cause:
            where = f", in {check.id}" if check.function in failing else ""
            yield f"`{check.function}` passes public cases and fails hidden ones{where}."
        elif check.status in ("crashed", "timeout") and not check.cause:
            yield check.message


def _own_faults(result: StoredResult) -> dict[_Fault, StoredCheck]:
    """Return each distinct cause of a student's lost points, with the first check it affects.

    Leave out checks that failed only because another check failed, and checks whose failure may be
    due to the grading machine.
    """
    behaviours = {function.name: function.behaviour for function in result.functions}
    obstructed = {check.function for check in result.checks if check.obstacle}
    faults: dict[_Fault, StoredCheck] = {}
    for check in result.checks:
        if check.status == "passed" or check.function in obstructed:
            continue
        is_left_out = check.status == "not_attempted"
        if is_left_out and check.extra:
            continue
        if not check.cause or (is_left_out and not check.cause.startswith(f"{check.function}.")):
            faults.setdefault(_fault_of(check, behaviours[check.function]), check)
    return faults


def _fault_of(check: StoredCheck, behaviour: str | None) -> _Fault:
    """Return the cause of a failed check, as a value by which students can be grouped.

    `behaviour` is a fingerprint of the function's wrong answers, or None. Students whose functions
    give the same wrong answers have the same fingerprint.
    """
    function, kind = check.function, _kind_of_loss(check)
    if kind == "mistake":
        return _Fault(function, kind, check.mistake or "")
    if kind in ("forbidden_call", "hidden_case") or check.status not in ("failed", "blocked"):
        return _Fault(function, kind)
    if behaviour:
        return _Fault(function, "behaviour", behaviour)
    if check.reason in _SELF_CONTAINED_REASONS:
        return _Fault(function, "reason", check.reason)
    # A result keeps a reason's code but not its data, and a code such as "raised" covers many
    # faults. Only the message still tells those apart.
    return _Fault(function, "message", check.message)


def _kind_of_loss(check: StoredCheck) -> str:
    """Return the category of a check's failure, such as "timeout", "hidden_case" or "mistake".

    "mistake" means that the failure was recognised as one of the author's listed mistakes.
    """
    if check.forbidden:
        return "forbidden_call"
    if check.hidden:
        return "hidden_case"
    if check.mistake:
        return "mistake"
    if check.convention:
        return "convention"
    if check.status in ("not_attempted", "timeout", "crashed"):
        return check.status
    return "unrecognised"


def _title(check: StoredCheck) -> str:
    kind = _kind_of_loss(check)
    return str(check.mistake) if kind == "mistake" else _TITLES[kind]
