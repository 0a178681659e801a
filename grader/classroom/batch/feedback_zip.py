"""feedback.zip: the reports, under the names by which Canvas or Moodle takes them back."""

import zipfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from grader.classroom.batch.class_list import ClassList
from grader.classroom.batch.marks import Marks, Standing
from grader.classroom.batch.students import StudentFiles
from grader.classroom.lms.archive import Notice
from grader.classroom.lms.roster import MOODLE
from grader.files import digest, replacing


def write(folder: Path, who: ClassList, marks: Marks, notice: Notice) -> bool:
    """Bring the zip up to date, and say whether it holds any report."""
    reports = _to_hand_back(who, marks, notice)
    path = folder / "feedback.zip"
    state = digest({name: one.report.encode() for name, one in reports.items()}).encode()
    with suppress(FileNotFoundError, zipfile.BadZipFile), zipfile.ZipFile(path) as existing:
        if existing.comment == state:
            return bool(reports)
    if reports or path.exists():  # An old one must not be left to be uploaded.
        with (
            replacing(path, private=True) as file,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            archive.comment = state
            for name, one in reports.items():
                archive.write(StudentFiles(folder, one.folder).report, name)
    return bool(reports)


def _to_hand_back(who: ClassList, marks: Marks, notice: Notice) -> dict[str, Standing]:
    if who.layout == "moodle" and not (who.roster and who.roster.format is MOODLE):
        notice(
            "No report is in feedback.zip: only Moodle's grading worksheet shows whether these "
            "are groups, whose reports could reach other students. Give it with --gradebook."
        )
        return {}
    if any(student.is_group for student in who.students):
        notice(
            "Groups are left out of feedback.zip, as some Moodle releases would hand a group's "
            "report to the participant with the same number. The reports are in students/."
        )
    group_reports = defaultdict(set)
    for one in marks.students.values():
        group_reports[one.group].add(one.report)
    reports = {}
    for student in who.students:
        one = marks.students[student.id]
        if one.is_held_back or student.is_group or not student.feedback:
            continue
        if student.shares_a_mark and len(group_reports[one.group]) > 1:
            notice(
                f"{one.group} is left out of feedback.zip: Canvas would hand one member's report "
                "to all, and their reports differ."
            )
            continue
        reports[student.feedback] = one
    return reports
