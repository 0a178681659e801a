"""Reads the students' answers and functions, as the last batch left them."""

import sqlite3
from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from grader.classroom.review.records import Body, Mark, Part

_PART = "student, topic, own, shared, is_queued"
_bodies = msgspec.msgpack.Decoder(Body)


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
