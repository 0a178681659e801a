"""Defines one student's result in a batch, and reads and writes the three files that hold it.

The student may see students/ID/report.html and result.json. Their hidden cases, the figures of
private checks and the repairs of their faults are kept apart, in private/students/ID.json.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from grader.classroom.review.material import MarkingMaterial
from grader.classroom.review.scoring import Review
from grader.errors import GradeError
from grader.files import digest, is_a_device, replacing, write
from grader.grading.assembly import HiddenFailure
from grader.grading.report import html
from grader.result import SCHEMA, CheckResult, Circumstance, LibraryUse, Measurement, Repair, Result

_PRIVATE_VERSION = 1
_IN_REPORT_HEADING = (
    "assignment",
    "title",
    "submission",
    "release",
    "score",
    "max_score",
    "bonus",
    "max_bonus",
)
_UNREADABLE = (OSError, msgspec.DecodeError)
Status = Literal["graded", "unreadable", "grader_error", "missing", "excused"]


class Adjustment(msgspec.Struct, frozen=True):
    """One step from a raw mark to a final one: its reason in words, and the mark after it."""

    reason: str
    score: float  # once it has been made


class Decision(NamedTuple):
    """The adjustments, such as a late penalty, that turn a raw mark into a final one."""

    adjustments: list[Adjustment]
    concern: str = ""  # why a person should look, although the mark is not in doubt
    is_default_zero: bool = False
    lateness: str = ""  # when late work came and was due, in words


def adjusted(raw: float | None, adjustments: list[Adjustment]) -> float | None:
    """Return the score after the last of `adjustments`, or `raw` if that list is empty."""
    return adjustments[-1].score if adjustments else raw


def final_mark(raw: float | None, adjustments: list[Adjustment], review: Review) -> float | None:
    """Return the mark `raw` with `adjustments` applied, or None if there is no mark yet.

    While an answer in `review` still awaits a marker, the result is None, unless an adjustment
    replaces the mark with a fixed value.
    """
    return adjusted(None if review.unmarked else raw, adjustments)


class GradedWork(NamedTuple):
    """What came of grading one submission, as it comes back from whichever machine graded it."""

    student: str
    status: Status
    problem: str = ""  # why it has no result, or what else a person should know
    result: Result | None = None
    confinement: str = ""
    findings: str = ""  # the part of the report that no adjustment changes
    hidden: dict[str, HiddenFailure] | None = None
    repairs: dict[str, Repair] | None = None
    material: MarkingMaterial | None = None

    @property
    def score(self) -> float | None:
        return self.result.score if self.result else None

    @property
    def bonus(self) -> float:
        return self.result.bonus if self.result else 0


class ResultLabel(NamedTuple):
    """The fields of result.json that identify the student, the submission and the assignment."""

    assignment: str
    title: str
    max_score: float  # with the points that markers give
    submission: str  # the name at the top of the report
    fingerprint: str  # a digest of all that decided the result; empty if nothing was handed in
    student: str


class StoredCheck(msgspec.Struct, gc=False):
    """The fields of one check's result that the class's outputs need."""

    id: str
    function: str
    status: str
    message: str
    mistake: str | None
    cause: str | None
    hidden: bool
    reason: str | None = None
    extra: bool = False
    convention: bool = False
    forbidden: bool = False
    obstacle: str | None = None
    circumstances: list[Circumstance] = []
    kind: str = ""
    private: bool = False
    score: float = 0
    max_score: float = 0
    measured: Measurement | None = None


class StoredFunction(msgspec.Struct, gc=False):
    """The summary of one student's result on one function, as used in the reports on the class."""

    name: str
    score: float
    behaviour: str | None
    code: str


class StoredResult(msgspec.Struct):
    """The fields of a student's result.json that are needed to report on the whole class."""

    schema: int
    status: Status
    score: float | None  # before any adjustment
    fingerprint: str
    confinement: str
    adjustments: list[Adjustment]
    student: str = ""
    submission: str = ""
    report: str = ""  # a digest of report.html
    problem: str = ""
    max_score: float = 0
    bonus: float = 0
    checks: list[StoredCheck] = []
    functions: list[StoredFunction] = []
    libraries: list[LibraryUse] = []
    review: Review = Review()
    lateness: str = ""

    @property
    def final(self) -> float | None:
        """The mark after all adjustments, or None if there is none yet."""
        return final_mark(self.score, self.adjustments, self.review)


class DetailedResult(msgspec.Struct):
    """The score and every check's full result, as read from a student's result.json.

    Reading the checks in full is slower than reading only a few of their fields.
    """

    fingerprint: str
    score: float | None
    problem: str = ""
    checks: list[CheckResult] = []
    review: Review = Review()


_RESULT_DECODER = msgspec.json.Decoder(StoredResult)


class PrivateResult(msgspec.Struct):
    """A student's failures on hidden cases, which only the instructor may see.

    The body of the student's report is stored here too.
    """

    version: int
    fingerprint: str
    findings: str
    hidden: dict[str, HiddenFailure]
    measured: dict[str, Measurement] = {}  # by private check
    repairs: dict[str, Repair] = {}  # by check


class StudentFiles:
    """Gives access to one student's report and result files in a batch's `results` folder.

    `name` is the name of the student's own folder, as in students/NAME/report.html.
    """

    def __init__(self, results: Path, name: str) -> None:
        self.report = results / "students" / name / "report.html"
        self.result = self.report.with_name("result.json")
        self._private = results / "private" / "students" / f"{name}.json"

    def read_result(self) -> StoredResult | None:
        """Read result.json, or return None if it is missing, damaged or in another format."""
        try:
            result = _RESULT_DECODER.decode(self.result.read_bytes())
        except _UNREADABLE:
            return None
        return result if result.schema == SCHEMA else None

    def read_details(self, raw: float | None) -> DetailedResult:
        """Read result.json in full, including the details of each check.

        Raise GradeError if the file is missing or damaged, or if its score differs from `raw`, the
        expected mark before adjustments.
        """
        try:
            details = msgspec.json.decode(self.result.read_bytes(), type=DetailedResult)
        except _UNREADABLE as error:
            raise GradeError(
                f"{self.result} is missing or damaged. Run the batch again."
            ) from error
        if details.score != raw:
            raise GradeError("The last batch did not finish. Run it again.")
        return details

    def is_whole(self, result: StoredResult) -> bool:
        """Say whether the student's report and instructor-only file are both still on disk.

        The report counts only if its contents match the digest stored in `result`.
        """
        return self._private.is_file() and self.read_report(result.report) is not None

    def read_report(self, expected: str) -> bytes | None:
        """Return the report's content if it has the `expected` digest, and otherwise None."""
        try:
            content = self.report.read_bytes()
        except OSError:
            return None
        return content if _report_digest(content) == expected else None

    def private(self, fingerprint: str) -> PrivateResult | None:
        """Read the student's file in private/students/, which has their failures on hidden cases.

        Return None if the file is missing, damaged or out of date. It is up to date if it was saved
        with this `fingerprint`, a digest of the student's work and the grading settings.
        """
        try:
            found = msgspec.json.decode(self._private.read_bytes(), type=PrivateResult)
        except _UNREADABLE:
            return None
        return (
            found if (found.version, found.fingerprint) == (_PRIVATE_VERSION, fingerprint) else None
        )

    def measurements(self, result: StoredResult) -> dict[str, Measurement]:
        """Return the figure of each accuracy check that has one, private checks included."""
        found = {check.id: check.measured for check in result.checks if check.measured}
        has_more = any(check.private and check.kind == "accuracy" for check in result.checks)
        if has_more and (private := self.private(result.fingerprint)):
            found |= private.measured
        return found

    def repairs(self, result: StoredResult) -> dict[str, Repair]:
        """Return the repair that the search found for each failed check, by the check's id."""
        if all(check.status == "passed" for check in result.checks):
            return {}
        private = self.private(result.fingerprint)
        return private.repairs if private else {}

    def remove_if_absent(self) -> None:
        """Delete the student's result files if they only record that nothing was handed in."""
        if (result := self.read_result()) and not result.fingerprint:
            for path in (self.result, self.report, self._private):
                path.unlink(missing_ok=True)
            with suppress(OSError):
                self.report.parent.rmdir()

    def save(
        self, graded: GradedWork, label: ResultLabel, decision: Decision, review: Review
    ) -> StoredResult:
        """Save a newly graded submission's results, and return them as a StoredResult.

        This writes report.html, result.json and a private file with the failures on hidden cases.
        `review` has the points that markers gave by hand.
        """
        fields: dict[str, Any] = {"schema": SCHEMA, "score": None}
        withheld = {}
        if graded.result:
            fields = graded.result.to_dict()
            for check, shown in zip(graded.result.checks, fields["checks"], strict=True):
                if check.private and check.measured:
                    withheld[check.id], shown["measured"] = check.measured, None
        fields.update(status=graded.status, problem=graded.problem, confinement=graded.confinement)
        fields.update(label._asdict())
        hidden, repairs = graded.hidden or {}, graded.repairs or {}
        private = PrivateResult(
            _PRIVATE_VERSION, label.fingerprint, graded.findings, hidden, withheld, repairs
        )
        return self._write(fields, private, decision, review)

    def readjust(
        self, stored: StoredResult, decision: Decision, review: Review
    ) -> StoredResult | None:
        """Rewrite a student's result files with new adjustments and marking, without regrading.

        Return the new result, or None if the private file is missing, damaged or out of date.
        """
        private = self.private(stored.fingerprint)
        if private is None:
            return None
        fields = msgspec.json.decode(self.result.read_bytes())
        return self._write(fields, private, decision, review)

    def _write(
        self,
        fields: dict[str, Any],
        private: PrivateResult,
        decision: Decision,
        review: Review,
    ) -> StoredResult:
        """Write the student's report.html and result.json, and a file for the instructor alone.

        `fields` is the content of result.json, to which the adjustments and final mark are added.
        Return that content as a StoredResult.
        """
        # Ungraded work has none of these.
        known: dict[str, Any] = {"bonus": 0, "max_bonus": 0, "release": "", **fields}
        totals = Result(**{name: known[name] for name in _IN_REPORT_HEADING}, checks=())
        page = html.framed(
            totals,
            private.findings,
            problem=fields["problem"],
            adjustments=decision.adjustments,
            lateness=decision.lateness,
            review=review,
        )
        content = page.encode(errors="replace")
        fields.update(
            adjustments=decision.adjustments,
            lateness=decision.lateness,
            final_score=final_mark(totals.score, decision.adjustments, review),
            report=_report_digest(content),
            review=review,
        )
        data = msgspec.json.encode(fields)
        self.report.parent.mkdir(parents=True, exist_ok=True)
        self._private.parent.mkdir(mode=0o700, exist_ok=True)
        # All are written before any is moved into place, and result.json is moved last.
        with replacing(self.result) as file, replacing(self._private, private=True) as secret:
            file.write(data)
            secret.write(msgspec.json.encode(private))
            file.flush()
            secret.flush()
            write(self.report, content)
        return _RESULT_DECODER.decode(data)


def folder_names(students: Sequence[str]) -> dict[str, str]:
    """Choose a folder name for each student id, which is safe and distinct on any file system."""
    spellings = Counter(student.casefold() for student in students)
    return {name: _folder_name(name, spellings[name.casefold()] > 1) for name in students}


def folders_in(results: Path) -> Iterator[str]:
    """Yield the name of each student's folder under `results`, sorted by name."""
    return (path.name for path in sorted(results.glob("students/*")) if path.is_dir())


def _report_digest(content: bytes) -> str:
    """Return a digest of a report, but for the release that its heading names.

    So a fix to a check does not send the whole class a report that says nothing new.
    """
    return digest({"": re.sub(rb", with release \w+</p>", b"</p>", content, count=1)})


def _folder_name(student: str, clashes: bool) -> str:
    safe = re.sub(r"[^\w .,@'()+-]", "_", student).strip(" .-")[:50]
    if safe == student and not clashes and not is_a_device(safe):
        return safe
    return f"{safe.replace('.', '_')}_{hashlib.sha256(student.encode()).hexdigest()[:8]}"
