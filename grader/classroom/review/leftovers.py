"""Corrects an answer's leftovers by what only the batch knows: the student, and their download."""

import re

from msgspec.structs import replace

from grader.classroom.lms import archive
from grader.classroom.lms.student import Student
from grader.classroom.review.originals import Original
from grader.errors import GradeError
from grader.grading.answers.finding import Answer
from grader.submission.files import MAX_DATA_FILE_MB

_LEFT_OUT = "a link, or something else that the batch could not read"
_WORD = re.compile(r"[^\W_]+")
_IN_A_SIGNATURE = {"name", "author", "by", "student", "id", "number", "email"}


def skipped_files(student: Student, originals: list[Original]) -> list[Original]:
    """Find the files that grading did not read whole: large ones, and zips with a problem."""
    skipped = []
    for original in originals:
        if archive.is_zip(original.name):
            if _has_a_problem(original.name, student):
                skipped.append(original)
        elif original.size > MAX_DATA_FILE_MB << 20:
            skipped.append(original)
    return skipped


def _has_a_problem(name: str, student: Student) -> bool:
    notices: list[str] = []
    try:
        archive.contents({name: student.work[name]}, notices.append)
    except GradeError:
        return True
    return bool(notices)


def corrected(answer: Answer, student: Student, skipped: list[Original]) -> Answer:
    """Add each skipped file that may hold the answer, and drop a line that only signs the work."""
    unread = dict(answer.unread)
    is_missing = answer.is_blank or answer.is_stray
    for original in skipped:
        may_hide_it = is_missing and archive.is_zip(original.name)
        if may_hide_it or any(map(original.holds, answer.unread)):
            unread[original.name] = original.digest or f"{student.id} {original.size}"
    if is_missing and student.unread and not skipped:
        unread[_LEFT_OUT] = student.id
    lines = [line for line in answer.leftover.split("\n") if not _is_a_signature(line, student)]
    answer = replace(answer, unread=unread, leftover="\n".join(lines))
    return replace(answer, is_stray=is_missing and not answer.is_blank)


def _is_a_signature(line: str, student: Student) -> bool:
    """Whether the line has one of the student's names or ids whole, and says nothing else."""
    words, names = _words(line), [_words(alias) for alias in student.aliases]
    has_a_name = any(name and name <= words for name in names)
    return has_a_name and words <= _IN_A_SIGNATURE.union(*names)


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))
