"""Adds a batch's work to the review database, and decides which work is marked together."""

import re
import secrets
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from grader.classroom.lms import archive
from grader.classroom.lms.cells import name_and_id
from grader.classroom.lms.student import Student
from grader.classroom.review import rubrics
from grader.classroom.review.database import EDITION, writing
from grader.classroom.review.mark_store import MarkStore
from grader.classroom.review.material import MarkingMaterial
from grader.classroom.review.records import (
    NOTHING_EARNED,
    Content,
    Mark,
    Markable,
    StoredAnswer,
    StoredCode,
    StudentWork,
)
from grader.classroom.review.work_store import Original, OriginalStore, WorkStore
from grader.errors import GradeError
from grader.files import digest
from grader.grading.answers.finding import Answer
from grader.submission.files import MAX_DATA_FILE_MB

_LEFT_OUT = "a link, or something else that the batch could not read"
_WORD = re.compile(r"[^\W_]+")
_IN_A_SIGNATURE = {"name", "author", "by", "student", "id", "number", "email"}


class _MarkedVersion(NamedTuple):
    """An earlier version of a student's work that has a mark."""

    work: StudentWork
    content: Content
    mark: Mark
    is_apart: bool  # The mark is the student's own, and not their group's.


class Intake:
    """Writes a batch's questions, students and work into the review database."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._run = connection.execute
        self._mark_store = MarkStore(connection)
        self._work_store = WorkStore(connection)
        self._originals = OriginalStore(connection)
        # A power cut may cost the last few students, who are then graded again.
        self._run("PRAGMA synchronous = NORMAL")
        self._fingerprints = dict(self._run("SELECT id, fingerprint FROM students"))

    def declare(
        self, markables: Iterable[Markable], facts: Mapping[str, str], notice: Callable[[str], None]
    ) -> None:
        """Update the marking database with the questions and functions now in checks.py.

        `facts` are other values to store, such as the assignment's name. `notice` is called with a
        warning for each question or function that has marks but is no longer in checks.py.
        """
        with writing(self._connection):
            rows = self._run("SELECT name, topic FROM topics").fetchall()
            stored = {name: msgspec.json.decode(encoded, type=Markable) for name, encoded in rows}
            self._run("UPDATE topics SET position = NULL")  # Marks still refer to their rubrics.
            for position, markable in enumerate(markables):
                name = markable.name
                self._store_markable(markable, stored.pop(name, None))
                self._run("UPDATE topics SET position = ? WHERE name = ?", (position, name))
            self._connection.executemany("REPLACE INTO facts VALUES (?, ?)", facts.items())
        for name in stored:
            if self._mark_store.marks(name):
                notice(
                    f"{name} is no longer in checks.py, so what markers gave for it is not "
                    "counted. Their work is kept, and returns if that name does."
                )

    def has(self, student: Student, fingerprint: str) -> bool:
        """Say whether the database already holds this version of the student's work."""
        return self._fingerprints.get(student.id) == fingerprint

    def add(self, student: Student, fingerprint: str, material: MarkingMaterial) -> None:
        """Store a student's answers, code and files, for marking by hand.

        Earlier versions of the work are kept, so that the marks given to them are not lost.
        """
        file_names: set[str] = set()
        for code in material.functions.values():
            file_names.update(place.file for place in code.listing)
        aliases = msgspec.json.encode(
            [*student.aliases, student.listed_name, student.group, *sorted(file_names)]
        )
        originals = self._originals.copy(student) if material.answers or material.functions else []
        may_lie_elsewhere = any(
            answer.is_blank or answer.is_stray or answer.unread
            for answer in material.answers.values()
        )
        skipped = _skipped_files(student, originals) if may_lie_elsewhere else []
        with writing(self._connection):
            name = name_and_id(student.listed_name, student.id)
            row = student.id, name, aliases.decode(), fingerprint, material.features
            self._run("REPLACE INTO students VALUES (?, ?, ?, ?, 1, ?)", row)
            same_files = _are_the_same_files(self._originals.of_student(student.id), originals)
            self._originals.assign(student.id, originals)
            self._run("UPDATE parts SET is_current = 0 WHERE student = ?", (student.id,))
            for name, answer in material.answers.items():
                self._add_answer(student, name, answer, skipped, same_files=same_files)
            for name, code in material.functions.items():
                self._add_code(student, name, code)
            self._new_edition()

    def keep_only(self, present: set[str]) -> None:
        """Remove from the marking queues every student whose id is not in `present`.

        Their marks are kept, in case those students return in a later batch.
        """
        with writing(self._connection):
            for student, is_present in self._run("SELECT id, is_present FROM students").fetchall():
                if bool(is_present) != (student in present):
                    change = "UPDATE students SET is_present = ? WHERE id = ?"
                    self._run(change, (student in present, student))
                    self._new_edition()
        self._originals.remove_replaced()

    def profiles(self) -> Iterator[tuple[str, bytes]]:
        """Yield each student's id and the encoded hashes of their code, for finding copied work."""
        return self._run("SELECT id, profile FROM students WHERE is_present ORDER BY id")

    def _store_markable(self, new: Markable, old: Markable | None) -> None:
        store = self._mark_store
        if old is None or old.kind != new.kind or not store.has_marking_begun(new.name):
            store.put_markable(replace(new, declared=new.mark_scheme))
        elif new.kind == "question":
            rubrics.follow_the_author(store, old, new)
        else:
            store.put_markable(replace(new, declared=old.declared or old.mark_scheme))

    def _new_edition(self) -> None:
        """Tell any running server that the work has changed, so that it drops its cache."""
        self._run("REPLACE INTO facts VALUES (?, ?)", (EDITION, secrets.token_hex(8)))

    def _add_answer(
        self,
        student: Student,
        question: str,
        found: Answer,
        skipped: list[Original],
        *,
        same_files: bool,
    ) -> None:
        digests = []
        for picture in found.pictures:
            digests.append(digest({picture.type: picture.content}))
            row = digests[-1], picture.type, picture.content
            self._run("INSERT OR IGNORE INTO pictures VALUES (?, ?, ?)", row)
        answer = _corrected(found, student, skipped)
        content = StoredAnswer(
            answer.text,
            answer.code,
            tuple(digests),
            answer.is_stray,
            tuple(sorted(answer.unread)),
            answer.rest,
            answer.leftover,
            answer.garbled,
            answer.identity(),
            has_interactive_plot=bool(answer.interactive_plot),
        )
        work = self._marked_before_rewording(student, question, content) if same_files else None
        if work is None:
            own_key, group_key = self._answer_keys(student, question, found, content.identity)
            work = StudentWork(student.id, question, own_key, group_key, is_queued=True)
        self._insert(work, content)

    def _marked_before_rewording(
        self, student: Student, question: str, new: StoredAnswer
    ) -> StudentWork | None:
        """Return the student's previous answer if it was marked and equals `new`, or else None.

        Text found outside the answer itself is ignored in the comparison. When the instructor
        rewords a question, the old wording in the student's files is mistaken for such text, and
        the answer must not lose its mark because of that.
        """
        versions = self._marked_versions(student, question)
        if not versions:
            return None
        last, old = self._work_store.earlier(student.id, question)[0]
        if versions[0].work != last or not (isinstance(old, StoredAnswer) and old.identity):
            return None
        old = replace(old, leftover=new.leftover, is_stray=new.is_stray, identity=new.identity)
        old = replace(old, has_interactive_plot=new.has_interactive_plot)  # Older ones lack it.
        return last if old == new else None

    def _answer_keys(
        self, student: Student, question: str, found: Answer, identity: str
    ) -> tuple[str, str]:
        """Return (individual id, shared id), under either of which an answer's mark is stored.

        The individual id is for this student alone. The shared id is for all who gave the same
        answer, `found`, and is normally `identity`, the hash of that answer. An answer that was
        marked before keeps the ids that it had then.
        """
        own_key = _own_key(student.id, identity)
        versions = self._marked_versions(student, question)
        if not versions:
            return own_key, identity
        for version in versions:
            if _is_the_same_answer(version, found, identity):
                return version.work.own_key, version.work.group_key
        # A changed answer is looked at again, even if somebody else has the same.
        earlier_groups = sorted(version.work.group_key for version in versions)
        group_key = digest({identity: str(earlier_groups).encode()})
        if any(version.work.own_key == own_key for version in versions):
            own_key = _own_key(student.id, group_key)
        return own_key, group_key

    def _add_code(self, student: Student, function: str, code: StoredCode) -> None:
        own_key = _own_key(student.id, code.identity)
        if code.fault:
            group_key = code.fault
        elif student.group:  # Those who handed in together still have one mark.
            group_key = digest({student.group: b"", code.identity: b""})
        else:
            group_key = own_key
        # Other checks give other faults, so work that was marked with a group stays in that one.
        for version in self._marked_versions(student, function):
            if version.work.own_key == own_key:
                group_key = version.work.group_key
        work = StudentWork(student.id, function, own_key, group_key, is_queued=bool(code.message))
        self._insert(work, code)

    def _marked_versions(self, student: Student, markable: str) -> list[_MarkedVersion]:
        """List the student's earlier versions of an answer or function that have been marked.

        The latest comes first. `markable` is the name of the question or function.
        """
        if student.id not in self._fingerprints:
            return []
        versions = []
        for work, content in self._work_store.earlier(student.id, markable):
            own_mark = self._mark_store.mark(markable, work.own_key)
            if mark := own_mark or self._mark_store.mark(markable, work.group_key):
                versions.append(_MarkedVersion(work, content, mark, own_mark is not None))
        return versions

    def _insert(self, work: StudentWork, content: Content) -> None:
        row = *msgspec.structs.astuple(work), msgspec.msgpack.encode(content)
        self._run("REPLACE INTO parts VALUES (NULL, ?, ?, ?, ?, ?, 1, ?)", row)


def _are_the_same_files(old: list[Original], new: list[Original]) -> bool:
    return bool(new) and sorted(old) == sorted(new) and all(file.digest for file in new)


def _own_key(student: str, content: str) -> str:
    return digest({student: content.encode(errors="replace")})


def _is_the_same_answer(version: _MarkedVersion, found: Answer, identity: str) -> bool:
    """Say whether the answer `found` is unchanged from a `version` that has already been marked.

    If so, the answer keeps its mark. `identity` is the digest of `found`.
    """
    old = version.content
    if not isinstance(old, StoredAnswer):
        return False
    if old.identity:
        return old.identity == identity
    # Format 1 took less of the work into account, so only that much can be compared.
    unread = {name: found.unread.get(name, "") for name in old.unread}
    identity_then = replace(found, leftover="", unread=unread).identity()
    if version.work.own_key != _own_key(version.work.student, identity_then):
        return False
    # A mark of "no answer" was given without sight of what has been found since.
    was_empty = old.is_blank or (old.is_stray and not old.unread)
    is_no_answer = NOTHING_EARNED in version.mark.items or (old.is_blank and not version.is_apart)
    return identity_then == identity or not (was_empty and is_no_answer)


def _skipped_files(student: Student, originals: list[Original]) -> list[Original]:
    """List the student's files that grading skipped, wholly or in part.

    They are the files over the size limit, and the zips that could not be read in full.
    """
    skipped = []
    for original in originals:
        if archive.is_zip(original.name):
            if _zip_has_a_problem(original.name, student):
                skipped.append(original)
        elif original.size > MAX_DATA_FILE_MB << 20:
            skipped.append(original)
    return skipped


def _zip_has_a_problem(name: str, student: Student) -> bool:
    notices: list[str] = []
    try:
        archive.contents({name: student.work[name]}, notices.append)
    except GradeError:
        return True
    return bool(notices)


def _corrected(answer: Answer, student: Student, skipped: list[Original]) -> Answer:
    """Return a written answer without the student's sign-off, and with its unread files listed.

    A sign-off is a line outside the answer cells that only gives the student's name or id.
    `skipped` are the files that grading did not open. Those that may contain the answer are added
    to `answer.unread` in the copy that is returned.
    """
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
    """Say whether a line is only a signature: the student's name or id, with no other content."""
    words, names = _words_in(line), [_words_in(alias) for alias in student.aliases]
    has_a_name = any(name and name <= words for name in names)
    return has_a_name and words <= _IN_A_SIGNATURE.union(*names)


def _words_in(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))
