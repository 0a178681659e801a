"""What the class got wrong, gathered one student at a time."""

from collections import Counter
from dataclasses import dataclass, field

from grader.classroom.batch.record import Record, StoredCheck
from grader.classroom.lms.cells import natural

_OBSTACLES = {
    "confinement": "lost points for something that confinement refuses",
    "missing_package": "lost points for an import that failed",
}
_WAYS = {"not_attempted": "no attempt", "timeout": "running out of time", "crashed": "a crash"}


@dataclass
class Lesson:
    """Students who lost points on one function in the same way."""

    function: str
    title: str
    message: str = ""
    code: str = ""
    example: str | None = None
    students: list[str] = field(default_factory=list)


class Summary:
    def __init__(self) -> None:
        self.passes: Counter[str] = Counter()
        self.confinements: set[str] = set()
        self._lessons: dict[tuple[str, str], Lesson] = {}

    def add(self, record: Record) -> None:
        self.confinements.add(record.confinement)
        if record.status != "graded":
            return
        self.passes.update(check.id for check in record.checks if check.status == "passed")
        for key, check in _lessons(record).items():
            lesson = self._lessons.setdefault(key, Lesson(check.function, _title(check)))
            lesson.students.append(record.student)
            # The same example, whatever the order of grading.
            if lesson.example is None or natural(record.student) < natural(lesson.example):
                code = next(f.code for f in record.functions if f.name == check.function)
                is_telling = not (check.mistake or _title(check) == _WAYS["not_attempted"])
                lesson.example, lesson.message = record.student, check.message
                lesson.code = code if is_telling else ""

    def lessons(self) -> list[Lesson]:
        """The commonest first."""
        ranked = sorted(self._lessons.items(), key=lambda item: (-len(item[1].students), item[0]))
        for _, lesson in ranked:
            lesson.students.sort(key=natural)
        return [lesson for _, lesson in ranked]


def concerns(record: Record) -> list[str]:
    """Losses that may be no fault of the student's, or no honest one."""
    if record.status != "graded":
        return [record.problem] if record.status in ("unreadable", "grader_error") else []
    found, obstructed = [record.problem] if record.problem else [], set()
    failing = {one.function for one in record.checks if one.status != "passed" and not one.hidden}
    for check in record.checks:
        if check.obstacle and check.function not in obstructed:
            obstructed.add(check.function)
            found.append(f"`{check.function}` {_OBSTACLES[check.obstacle]}. {check.message}")
        elif check.hidden and not check.cause:
            concern = f"`{check.function}` passes public cases and fails hidden ones"
            found.append(
                f"{concern}, in {check.id}." if check.function in failing else f"{concern}."
            )
        elif check.status in ("crashed", "timeout") and not check.cause:
            found.append(check.message)
    is_wrong = any(check.status in ("failed", "blocked") for check in record.checks)
    if record.score == 0 and not (found or is_wrong):
        found.append("Nothing is attempted. Is it the right file?")
    return found + [f"{use}." for use in record.libraries if not use.forbidden]


def _lessons(record: Record) -> dict[tuple[str, str], StoredCheck]:
    """The student's own losses, by function and by the way in which each came about."""
    behaviours = {function.name: function.behaviour for function in record.functions}
    obstructed = {check.function for check in record.checks if check.obstacle}
    lessons: dict[tuple[str, str], StoredCheck] = {}
    for check in record.checks:
        is_left_out = check.status == "not_attempted"
        if (
            check.status == "passed"
            or check.function in obstructed
            or (is_left_out and check.extra)
        ):
            continue
        if not check.cause or (is_left_out and not check.cause.startswith(f"{check.function}.")):
            way = _title(check)
            if check.status in ("failed", "blocked") and not (
                check.mistake or check.hidden or check.forbidden
            ):
                way = behaviours[check.function] or check.message
            lessons.setdefault((check.function, way), check)
    return lessons


def _title(check: StoredCheck) -> str:
    if check.forbidden:
        return "a forbidden call"
    if check.hidden:
        return "a fault that only hidden cases show"
    if check.convention and not check.mistake:
        return "another name or way of calling"
    return check.mistake or _WAYS.get(check.status, "an unrecognised fault")
