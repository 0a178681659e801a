"""Reads the students' answers and code from the database, and keeps the files they handed in."""

import hashlib
import sqlite3
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from grader.classroom.lms.archive import MAX_MB_EACH, Entry
from grader.classroom.lms.cells import words
from grader.classroom.lms.student import Student
from grader.classroom.review import database
from grader.classroom.review.records import Content, Mark, StudentWork
from grader.errors import GradeError
from grader.files import write
from grader.submission.files import is_code

_WORK_COLUMNS = "student, topic, own, shared, is_queued"
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_contents = msgspec.msgpack.Decoder(Content)


class StudentNames(NamedTuple):
    """A student's name, and the ids and file names that could reveal who they are to a marker."""

    name: str
    aliases: list[str]


class WorkStore:
    """Reads the students' answers and functions that the last batch run stored for marking."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute

    def of_class(self, markable: str) -> list[StudentWork]:
        """Return every student's current work on one question or function."""
        query = f"""SELECT {_WORK_COLUMNS} FROM parts JOIN students INDEXED BY present
            ON students.id = student WHERE topic = ? AND is_current AND is_present"""
        return [StudentWork(*row) for row in self._run(query, (markable,))]

    def of_student(self, student: str) -> dict[str, tuple[StudentWork, Content]]:
        """Return one student's current work, by the name of the question or function."""
        found = self._select("student = ? AND is_current", student)
        return {work.markable: (work, content) for work, content in found}

    def earlier(self, student: str, markable: str) -> list[tuple[StudentWork, Content]]:
        """Return a student's replaced versions of an answer or function, the latest first.

        `markable` is the name of the question or function.
        """
        condition = "student = ? AND topic = ? AND NOT is_current ORDER BY id DESC"
        return self._select(condition, student, markable)

    def last_marked(
        self, work: StudentWork, marks: Mapping[str, Mark]
    ) -> tuple[Mark, Content] | None:
        """Find the most recent earlier version of `work` that has a mark in `marks`.

        Return that version's `(mark, content)`, or None if there is no such version. `work` is one
        student's answer or function.
        """
        for earlier, content in self.earlier(work.student, work.markable):
            if mark := mark_of(earlier, marks):
                return mark, content
        return None

    def students_with(self, markable: str, keys: set[str]) -> list[str]:
        """Return the ids of the students whose work on `markable` has one of the ids in `keys`.

        `markable` is the name of a question or function. Each of `keys` identifies one student's
        work, or work that several share. Earlier versions of the work count too.
        """
        query = """SELECT student, own, shared FROM parts JOIN students
            ON students.id = student WHERE topic = ? AND is_present ORDER BY own"""
        students = []
        for student, own_key, group_key in self._run(query, (markable,)):
            if own_key in keys or group_key in keys:
                students.append(student)
        return list(dict.fromkeys(students))

    def owner_of(self, own_key: str) -> str | None:
        """Return the id of the student whose current work has this key, or None."""
        query = """SELECT student FROM parts JOIN students ON students.id = student
            WHERE own = ? AND is_current AND is_present"""
        row = self._run(query, (own_key,)).fetchone()
        return str(row[0]) if row else None

    def search(self, typed: str) -> list[str]:
        """Return the ids of the students whose names, ids or emails hold every word of `typed`.

        Letter case and accents do not matter. If `typed` is one student's whole id, only that
        student is returned.
        """
        wanted, found = words(_without_accents(typed)), []
        query = "SELECT id, name, aliases FROM students WHERE is_present ORDER BY name"
        for student, name, aliases in self._run(query):
            if student == typed.strip():
                return [student]
            others = [alias for alias in msgspec.json.decode(aliases) if not is_code(alias)]
            known = " ".join(words(_without_accents(" ".join([student, name, *others]))))
            if wanted and all(word in known for word in wanted):
                found.append(student)
        return found

    def names_of(self, student: str) -> StudentNames:
        query = "SELECT name, aliases FROM students WHERE id = ?"
        name, aliases = self._run(query, (student,)).fetchone()
        return StudentNames(name, msgspec.json.decode(aliases))

    def picture(self, digest: str) -> tuple[str, bytes] | None:
        """Return the media type and the bytes of a picture in an answer."""
        query = "SELECT type, content FROM pictures WHERE digest = ?"
        found: tuple[str, bytes] | None = self._run(query, (digest,)).fetchone()
        return found

    def _select(self, condition: str, *values: str) -> list[tuple[StudentWork, Content]]:
        rows = self._run(f"SELECT {_WORK_COLUMNS}, body FROM parts WHERE {condition}", values)
        return [(StudentWork(*row[:-1]), _contents.decode(row[-1])) for row in rows]


def _without_accents(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text)
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def mark_of(work: StudentWork, marks: Mapping[str, Mark]) -> Mark | None:
    """Return the mark that a marker gave to this work, or None.

    Matching work from several students is marked once, as a group. A mark for this student alone
    overrides the group's mark.
    """
    return marks.get(work.own_key) or marks.get(work.group_key)


class Original(NamedTuple):
    """A file as a student handed it in."""

    name: str
    size: int
    digest: str  # empty if the file was too large to keep, or could not be read
    is_text: bool

    def holds(self, path: str) -> bool:
        """Say whether this handed-in file is the file at `path`, or a zip that it came from.

        For example, "work.zip" holds the path "work/ex1.py".
        """
        is_zip = self.name.lower().endswith(".zip")
        return path == self.name or (is_zip and path.startswith(f"{self.name[:-4]}/"))


class OriginalStore:
    """Copies of the files that students handed in, for markers to open.

    They lie in private/handed-in/, named by digest, so a file that many hand in is kept once.
    """

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._folder = database.folder_of(connection) / "handed-in"

    def copy(self, student: Student) -> list[Original]:
        """Copy a student's files into this store, smallest first, until the size limit is reached.

        Return a record for every file. One that was not copied has an empty digest.
        """
        copied, room = [], MAX_MB_EACH << 20
        for name, entry in sorted(student.work.items(), key=lambda item: item[1].size):
            room -= entry.size
            content = _read(entry) if room >= 0 else None
            if content is None:
                copied.append(Original(name, entry.size, "", is_text=False))
                continue
            digest = hashlib.sha256(content).hexdigest()
            if not (self._folder / digest).exists():
                self._folder.mkdir(mode=0o700, exist_ok=True)
                write(self._folder / digest, content, private=True)
            copied.append(Original(name, len(content), digest, _is_text(content)))
        return copied

    def assign(self, student: str, originals: list[Original]) -> None:
        """Record these as the student's files, in place of any earlier ones."""
        self._connection.execute("DELETE FROM files WHERE student = ?", (student,))
        rows = [(student, *original) for original in originals]
        self._connection.executemany("INSERT INTO files VALUES (?, ?, ?, ?, ?)", rows)

    def of_student(self, student: str) -> list[Original]:
        query = "SELECT name, size, digest, is_text FROM files WHERE student = ? ORDER BY name"
        return list(map(Original._make, self._connection.execute(query, (student,))))

    def path_of(self, original: Original) -> Path | None:
        """Return where the file's copy lies, or None if there is no copy."""
        path = self._folder / original.digest
        return path if original.digest.isalnum() and path.is_file() else None

    def remove_replaced(self) -> None:
        """Delete stored copies of handed-in files that the database no longer lists."""
        wanted = {digest for (digest,) in self._connection.execute("SELECT digest FROM files")}
        for path in self._folder.glob("*"):
            if path.name not in wanted:
                with suppress(OSError):  # On Windows, a marker may be downloading it.
                    path.unlink()


def _read(entry: Entry) -> bytes | None:
    try:
        return entry.read(MAX_MB_EACH)
    except (GradeError, OSError):
        return None


def _is_text(content: bytes) -> bool:
    return content.startswith(_UTF16_MARKS) or b"\0" not in content[:8000]
