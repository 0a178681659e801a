"""To be written."""

import re
import secrets
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from grader.classroom.lms import archive
from grader.classroom.lms.student import Student
from grader.classroom.review import rubrics
from grader.classroom.review.database import EDITION, writing
from grader.classroom.review.mark_store import MarkStore
from grader.classroom.review.material import MarkingMaterial
from grader.classroom.review.records import (
    NOTHING_EARNED,
    Body,
    Code,
    Mark,
    Part,
    StoredAnswer,
    Topic,
)
from grader.classroom.review.work_store import Original, Originals, Parts
from grader.errors import GradeError
from grader.files import digest
from grader.grading.answers.finding import Answer
from grader.submission.files import MAX_DATA_FILE_MB

_LEFT_OUT = "a link, or something else that the batch could not read"
_WORD = re.compile(r"[^\W_]+")
_IN_A_SIGNATURE = {"name", "author", "by", "student", "id", "number", "email"}


class _Marked(NamedTuple):
    """A version of a student's work that has a mark."""

    part: Part
    body: Body
    mark: Mark
    is_apart: bool


class Intake:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._run = connection.execute
        self._ledger, self._parts = MarkStore(connection), Parts(connection)
        self._originals = Originals(connection)
        # A power cut may cost the last few students, who are then graded again.
        self._run("PRAGMA synchronous = NORMAL")
        self._fingerprints = dict(self._run("SELECT id, fingerprint FROM students"))

    def declare(
        self, topics: Iterable[Topic], facts: Mapping[str, str], notice: Callable[[str], None]
    ) -> None:
        """Store the assignment's questions and functions as checks.py now has them."""
        with writing(self._connection):
            rows = self._run("SELECT name, topic FROM topics").fetchall()
            stored = {name: msgspec.json.decode(topic, type=Topic) for name, topic in rows}
            self._run("UPDATE topics SET position = NULL")  # Marks still refer to their rubrics.
            for position, topic in enumerate(topics):
                self._declare(topic, stored.pop(topic.name, None))
                self._run("UPDATE topics SET position = ? WHERE name = ?", (position, topic.name))
            self._connection.executemany("REPLACE INTO facts VALUES (?, ?)", facts.items())
        for name in stored:
            if self._ledger.marks(name):
                notice(
                    f"{name} is no longer in checks.py, so what markers gave for it is not "
                    "counted. Their work is kept, and returns if that name does."
                )

    def _declare(self, topic: Topic, old: Topic | None) -> None:
        if old is None or old.kind != topic.kind or not self._ledger.is_begun(topic.name):
            self._ledger.put_topic(replace(topic, declared=topic.scheme))
        elif topic.kind == "question":
            rubrics.follow_the_author(self._ledger, old, topic)
        else:
            self._ledger.put_topic(replace(topic, declared=old.declared or old.scheme))

    def has(self, student: Student, fingerprint: str) -> bool:
        return self._fingerprints.get(student.id) == fingerprint

    def add(self, student: Student, fingerprint: str, extract: MarkingMaterial) -> None:
        files = {place.file for code in extract.functions.values() for place in code.listing}
        aliases = msgspec.json.encode([*student.aliases, student.group, *sorted(files)]).decode()
        originals = self._originals.copy(student) if extract.answers or extract.functions else []
        is_in_doubt = any(
            answer.is_blank or answer.is_stray or answer.unread
            for answer in extract.answers.values()
        )
        skipped = skipped_files(student, originals) if is_in_doubt else []
        with writing(self._connection):
            row = student.id, str(student), aliases, fingerprint, extract.profile
            self._run("REPLACE INTO students VALUES (?, ?, ?, ?, 1, ?)", row)
            is_unchanged = _are_the_same_files(self._originals.of_student(student.id), originals)
            self._originals.assign(student.id, originals)
            self._run("UPDATE parts SET is_current = 0 WHERE student = ?", (student.id,))
            for topic, answer in extract.answers.items():
                self._add_answer(student, topic, answer, skipped, is_unchanged=is_unchanged)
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
        self._originals.remove_replaced()

    def profiles(self) -> Iterator[tuple[str, bytes]]:
        return self._run("SELECT id, profile FROM students WHERE is_present ORDER BY id")

    def _new_edition(self) -> None:
        self._run("REPLACE INTO facts VALUES (?, ?)", (EDITION, secrets.token_hex(8)))

    def _add_answer(
        self,
        student: Student,
        topic: str,
        found: Answer,
        skipped: list[Original],
        *,
        is_unchanged: bool,
    ) -> None:
        digests = tuple(digest({one.type: one.content}) for one in found.pictures)
        for name, one in zip(digests, found.pictures, strict=True):
            row = name, one.type, one.content
            self._run("INSERT OR IGNORE INTO pictures VALUES (?, ?, ?)", row)
        answer = corrected(found, student, skipped)
        body = StoredAnswer(
            answer.text,
            answer.code,
            digests,
            answer.is_stray,
            tuple(sorted(answer.unread)),
            answer.rest,
            answer.leftover,
            answer.garbled,
            answer.identity(),
        )
        if is_unchanged and (marked := self._marked_but_for_leftovers(student, topic, body)):
            self._add(marked, body)
            return
        own, shared = self._keys(student, topic, found, body.identity)
        self._add(Part(student.id, topic, own, shared, True), body)

    def _marked_but_for_leftovers(
        self, student: Student, topic: str, body: StoredAnswer
    ) -> Part | None:
        """Return the last version, if it is marked and only its leftovers differ.

        When a question or the handout is reworded, the old words in a student's files become
        leftovers. They are no new answer, so the mark stays.
        """
        for version in self._marked_versions(student, topic)[:1]:
            last, old = self._parts.earlier(student.id, topic)[0]
            if version.part != last or not (isinstance(old, StoredAnswer) and old.identity):
                continue
            if (
                replace(old, leftover=body.leftover, is_stray=body.is_stray, identity=body.identity)
                == body
            ):
                return last
        return None

    def _keys(self, student: Student, topic: str, found: Answer, identity: str) -> tuple[str, str]:
        """Return the answer's own key and its group's. One that is marked keeps those it has."""
        versions = self._marked_versions(student, topic)
        for version in versions:
            if _is_the_same_answer(version, found, identity):
                return version.part.own, version.part.shared
        if not versions:
            return _own_key(student.id, identity), identity
        # A changed answer is looked at again, even if somebody else has the same.
        earlier = sorted(version.part.shared for version in versions)
        shared, own = digest({identity: str(earlier).encode()}), _own_key(student.id, identity)
        if any(version.part.own == own for version in versions):
            own = _own_key(student.id, shared)
        return own, shared

    def _add_code(self, student: Student, topic: str, code: Code) -> None:
        own, shared = _own_key(student.id, code.identity), code.fault
        if not shared:  # Group mates still have one mark.
            shared = digest({student.group: b"", code.identity: b""}) if student.group else own
        # Other checks give other faults, so work that was marked with a group stays in that one.
        for version in self._marked_versions(student, topic):
            if version.part.own == own:
                shared = version.part.shared
        self._add(Part(student.id, topic, own, shared, bool(code.message)), code)

    def _marked_versions(self, student: Student, topic: str) -> list[_Marked]:
        if student.id not in self._fingerprints:
            return []
        versions = []
        for part, body in self._parts.earlier(student.id, topic):
            apart = self._ledger.mark(topic, part.own)
            if mark := apart or self._ledger.mark(topic, part.shared):
                versions.append(_Marked(part, body, mark, apart is not None))
        return versions

    def _add(self, part: Part, body: Body) -> None:
        row = *msgspec.structs.astuple(part), msgspec.msgpack.encode(body)
        self._run("REPLACE INTO parts VALUES (NULL, ?, ?, ?, ?, ?, 1, ?)", row)


def _are_the_same_files(old: list[Original], new: list[Original]) -> bool:
    return bool(new) and sorted(old) == sorted(new) and all(file.digest for file in new)


def _own_key(student: str, content: str) -> str:
    return digest({student: content.encode(errors="replace")})


def _is_the_same_answer(version: _Marked, found: Answer, identity: str) -> bool:
    part, body = version.part, version.body
    if not isinstance(body, StoredAnswer):
        return False
    if body.identity:
        return body.identity == identity
    # Format 1 took less of the work into account, so only that much can be compared.
    unread = {name: found.unread.get(name, "") for name in body.unread}
    as_then = replace(found, leftover="", unread=unread).identity()
    if part.own != _own_key(part.student, as_then):
        return False
    # Its "no answer" was given without sight of what has been found since.
    was_empty = body.is_blank or (body.is_stray and not body.unread)
    is_no_answer = NOTHING_EARNED in version.mark.items or (body.is_blank and not version.is_apart)
    return as_then == identity or not (was_empty and is_no_answer)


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
