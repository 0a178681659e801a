"""A batch's side of the database. It adds work to be marked, and never touches a mark."""

import secrets
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping

import msgspec

from grader.answers.finding import Answer
from grader.files import digest
from grader.lms.student import Student
from grader.review.database import EDITION, writing
from grader.review.extract import Extract
from grader.review.ledger import Ledger
from grader.review.parts import Parts
from grader.review.records import Body, Code, Part, StoredAnswer, Topic


class Intake:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._run = connection.execute
        self._ledger, self._parts = Ledger(connection), Parts(connection)
        # A power cut may cost the last few students, who are then graded again.
        self._run("PRAGMA synchronous = NORMAL")
        self._fingerprints = dict(self._run("SELECT id, fingerprint FROM students"))

    def declare(
        self, topics: Iterable[Topic], facts: Mapping[str, str], notice: Callable[[str], None]
    ) -> None:
        with writing(self._connection):
            rows = self._run("SELECT name, topic FROM topics").fetchall()
            stored = {name: msgspec.json.decode(topic, type=Topic) for name, topic in rows}
            self._run("UPDATE topics SET position = NULL")  # Marks still refer to their rubrics.
            for position, topic in enumerate(topics):
                if (old := stored.get(topic.name)) and self._is_begun(old):
                    topic = _with_its_rubric(topic, old, notice)
                row = topic.name, position, msgspec.json.encode(topic).decode()
                self._run("REPLACE INTO topics VALUES (?, ?, ?)", row)
            self._connection.executemany("REPLACE INTO facts VALUES (?, ?)", facts.items())

    def has(self, student: Student, fingerprint: str) -> bool:
        return self._fingerprints.get(student.id) == fingerprint

    def add(self, student: Student, fingerprint: str, extract: Extract) -> None:
        files = {place.file for code in extract.functions.values() for place in code.listing}
        aliases = msgspec.json.encode([*student.aliases, student.group, *sorted(files)]).decode()
        with writing(self._connection):
            row = student.id, str(student), aliases, fingerprint, extract.profile
            self._run("REPLACE INTO students VALUES (?, ?, ?, ?, 1, ?)", row)
            self._run("UPDATE parts SET is_current = 0 WHERE student = ?", (student.id,))
            for topic, answer in extract.answers.items():
                self._add_answer(student, topic, answer)
            for topic, code in extract.functions.items():
                self._add_code(student, topic, code)
            self._new_edition()

    def keep_only(self, present: set[str]) -> None:
        """The others are out of the queues, and keep their marks in case they come back."""
        with writing(self._connection):
            for student, is_present in self._run("SELECT id, is_present FROM students").fetchall():
                if bool(is_present) != (student in present):
                    change = "UPDATE students SET is_present = ? WHERE id = ?"
                    self._run(change, (student in present, student))
                    self._new_edition()

    def profiles(self) -> Iterator[tuple[str, bytes]]:
        return self._run("SELECT id, profile FROM students WHERE is_present ORDER BY id")

    def _new_edition(self) -> None:
        self._run("REPLACE INTO facts VALUES (?, ?)", (EDITION, secrets.token_hex(8)))

    def _is_begun(self, topic: Topic) -> bool:
        query = "SELECT 1 FROM actions WHERE topic = ?"
        return topic.kind == "question" and bool(self._run(query, (topic.name,)).fetchone())

    def _add_answer(self, student: Student, topic: str, answer: Answer) -> None:
        digests = tuple(digest({one.type: one.content}) for one in answer.pictures)
        for name, one in zip(digests, answer.pictures, strict=True):
            row = name, one.type, one.content
            self._run("INSERT OR IGNORE INTO pictures VALUES (?, ?, ?)", row)
        shared = answer.identity()
        own, earlier = _own_key(student, shared), self._marked_versions(student, topic)
        if earlier:  # A changed answer is looked at again, even if somebody else has the same.
            shared = earlier.get(own) or digest({shared: str(sorted(earlier.values())).encode()})
        unread = tuple(answer.unread)
        body = StoredAnswer(answer.text, answer.code, digests, answer.is_stray, unread, answer.rest)
        self._add(Part(student.id, topic, own, shared, True), body)

    def _add_code(self, student: Student, topic: str, code: Code) -> None:
        own, shared = _own_key(student, code.identity), code.fault
        if not shared:  # Group mates still have one mark.
            shared = digest({student.group: b"", code.identity: b""}) if student.group else own
        # Other checks give other faults, so work that was marked with a group stays in that one.
        shared = self._marked_versions(student, topic).get(own, shared)
        self._add(Part(student.id, topic, own, shared, bool(code.message)), code)

    def _marked_versions(self, student: Student, topic: str) -> dict[str, str]:
        """From the `own` key of each to its `shared` one."""
        if student.id not in self._fingerprints:
            return {}
        return {
            part.own: part.shared
            for part, _ in self._parts.earlier(student.id, topic)
            if any(self._ledger.has_mark(topic, key) for key in (part.own, part.shared))
        }

    def _add(self, part: Part, body: Body) -> None:
        row = *msgspec.structs.astuple(part), msgspec.msgpack.encode(body)
        self._run("REPLACE INTO parts VALUES (NULL, ?, ?, ?, ?, ?, 1, ?)", row)


def _own_key(student: Student, content: str) -> str:
    return digest({student.id: content.encode(errors="replace")})


def _with_its_rubric(topic: Topic, old: Topic, notice: Callable[[str], None]) -> Topic:
    """Marks refer to its items, so the author's edits no longer reach it."""
    if (topic.rubric, topic.starts_from_full) != (old.rubric, old.starts_from_full):
        notice(
            f"Marking of {topic.name} has begun, so the change to its rubric in checks.py is not "
            "applied. Edit the rubric in `grade review`."
        )
    return msgspec.structs.replace(topic, rubric=old.rubric, starts_from_full=old.starts_from_full)
