"""To be written.

They lie in private/handed-in/, named by digest, so a file that many hand in is kept once.
"""

import hashlib
import sqlite3
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from grader.classroom.lms.archive import MAX_MB_EACH, Entry
from grader.classroom.lms.student import Student
from grader.classroom.review import database
from grader.classroom.review.records import Body, Mark, Part
from grader.errors import GradeError
from grader.files import write

_PART = "student, topic, own, shared, is_queued"
_bodies = msgspec.msgpack.Decoder(Body)
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


class Person(NamedTuple):
    name: str
    aliases: list[str]  # what would tell a marker whose work it is


class Parts:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute

    def of_topic(self, topic: str) -> list[Part]:
        query = f"""SELECT {_PART} FROM parts JOIN students INDEXED BY present
            ON students.id = student WHERE topic = ? AND is_current AND is_present"""
        return [Part(*row) for row in self._run(query, (topic,))]

    def of_student(self, student: str) -> dict[str, tuple[Part, Body]]:
        """By topic."""
        query = f"SELECT {_PART}, body FROM parts WHERE student = ? AND is_current"
        rows = self._run(query, (student,))
        return {row[1]: (Part(*row[:-1]), _bodies.decode(row[-1])) for row in rows}

    def earlier(self, student: str, topic: str) -> list[tuple[Part, Body]]:
        """The versions that the student has since replaced, the latest first."""
        query = f"""SELECT {_PART}, body FROM parts
            WHERE student = ? AND topic = ? AND NOT is_current ORDER BY id DESC"""
        rows = self._run(query, (student, topic))
        return [(Part(*row[:-1]), _bodies.decode(row[-1])) for row in rows]

    def last_marked(self, part: Part, marks: Mapping[str, Mark]) -> tuple[Mark, Body] | None:
        for earlier, body in self.earlier(part.student, part.topic):
            if mark := mark_of(earlier, marks):
                return mark, body
        return None

    def students_with(self, topic: str, keys: set[str]) -> list[str]:
        """Return those who have, or once had, work under one of these keys."""
        query = """SELECT student, own, shared FROM parts JOIN students
            ON students.id = student WHERE topic = ? AND is_present ORDER BY own"""
        rows = self._run(query, (topic,))
        return list(
            dict.fromkeys(student for student, *theirs in rows if keys.intersection(theirs))
        )

    def person(self, student: str) -> Person:
        query = "SELECT name, aliases FROM students WHERE id = ?"
        name, aliases = self._run(query, (student,)).fetchone()
        return Person(name, msgspec.json.decode(aliases))

    def picture(self, digest: str) -> tuple[str, bytes] | None:
        query = "SELECT type, content FROM pictures WHERE digest = ?"
        found: tuple[str, bytes] | None = self._run(query, (digest,)).fetchone()
        return found


def mark_of(part: Part, marks: Mapping[str, Mark]) -> Mark | None:
    return marks.get(part.own) or marks.get(part.shared)


class Original(NamedTuple):
    name: str
    size: int
    digest: str  # empty if it was too large to keep, or could not be read
    is_text: bool

    def holds(self, path: str) -> bool:
        """Whether it is the file at that path of the submission, or a zip with that file in it."""
        is_zip = self.name.lower().endswith(".zip")
        return path == self.name or (is_zip and path.startswith(f"{self.name[:-4]}/"))


class Originals:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._folder = database.folder_of(connection) / "handed-in"

    def copy(self, student: Student) -> list[Original]:
        """Copy as many of their files as fit the limit, one at a time and the smallest first."""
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
        self._connection.execute("DELETE FROM files WHERE student = ?", (student,))
        rows = [(student, *original) for original in originals]
        self._connection.executemany("INSERT INTO files VALUES (?, ?, ?, ?, ?)", rows)

    def of_student(self, student: str) -> list[Original]:
        query = "SELECT name, size, digest, is_text FROM files WHERE student = ? ORDER BY name"
        return list(map(Original._make, self._connection.execute(query, (student,))))

    def path_of(self, original: Original) -> Path | None:
        path = self._folder / original.digest
        return path if original.digest.isalnum() and path.is_file() else None

    def remove_replaced(self) -> None:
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
