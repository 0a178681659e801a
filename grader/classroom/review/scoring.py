"""To be written."""

import re
import sqlite3
from collections.abc import Mapping, Sequence

import msgspec

from grader.classroom.doubt import Doubt
from grader.classroom.review import rubrics
from grader.classroom.review.mark_store import MarkStore
from grader.classroom.review.records import Code, LineComment, Mark, Part, StoredAnswer, Topic
from grader.classroom.review.rubrics import chosen_items, score_of
from grader.classroom.review.work_store import Parts, mark_of
from grader.grading.report.words import points
from grader.result import Place

_VARIABLE = re.compile(r"(?<![\w.])(?!return\b)[^\W\d]\w*\b(?![.(])")
_STEP = (
    'Run `grade review`, and open each link under "Adjustments to check" on its first page. '
    "Adjust the function again, or keep its mark."
)


class Reason(msgspec.Struct, frozen=True):
    text: str
    points: float


class MarkedAnswer(msgspec.Struct, frozen=True):
    name: str
    max_score: float
    score: float | None = None  # until it is marked
    reasons: tuple[Reason, ...] = ()
    comment: str = ""
    missed: tuple[Reason, ...] = ()  # the items that would have earned more
    garbled: tuple[str, ...] = ()  # the student's files whose encoding had to be guessed


class Remark(msgspec.Struct, frozen=True):
    place: Place | None  # None where it was written on a line that this student does not have
    text: str


class MarkedFunction(msgspec.Struct, frozen=True):
    name: str
    change: float
    extra: bool
    comment: str
    lines: tuple[Remark, ...]


class Review(msgspec.Struct, frozen=True):
    """All that the student is told. It does not say who marked."""

    answers: tuple[MarkedAnswer, ...] = ()
    functions: tuple[MarkedFunction, ...] = ()

    @property
    def unmarked(self) -> list[str]:
        return [answer.name for answer in self.answers if answer.score is None]


class Scorer:
    """It keeps to the marks as they were when it was made, whatever markers do meanwhile."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        ledger, self._parts = MarkStore(connection), Parts(connection)
        connection.execute("BEGIN")
        with connection:
            self.latest, self._topics = ledger.latest(), ledger.topics()
            self._marks = {name: ledger.marks(name) for name in self._topics}
        self._has_questions = any(topic.kind == "question" for topic in self._topics.values())

    def review(self, student: str) -> tuple[Review, list[Doubt]]:
        """Collect what the markers gave this student, and any doubts about it."""
        if not (self.latest or self._has_questions):
            return Review(), []
        answers, functions, doubts = [], [], []
        parts = self._parts.of_student(student)
        for name, topic in self._topics.items():
            part, body = parts.get(name, (None, None))
            mark = mark_of(part, self._marks[name]) if part else None
            if topic.kind == "question":
                answer, doubt = self._answer(topic, mark)
                garbled = body.garbled if isinstance(body, StoredAnswer) else ()
                answers.append(msgspec.structs.replace(answer, garbled=garbled))
            elif part and isinstance(body, Code):
                doubt = doubt_about(topic, part, body, self._marks[name], self._parts)
                if mark and (mark.points or mark.comment or mark.lines):
                    functions.append(marked_function(topic, body, mark))
            else:
                continue
            if doubt:
                doubts.append(doubt)
        return Review(tuple(answers), tuple(functions)), doubts

    def _answer(self, topic: Topic, mark: Mark | None) -> tuple[MarkedAnswer, Doubt | None]:
        """While a new scheme waits, a mark is certain only if both ways on give the same."""
        if topic.revised is None:
            return marked_answer(topic, mark), None
        scaled = rubrics.scaled(topic, topic.revised)
        adopted = rubrics.adopted(topic, topic.revised, self.latest)
        answer = marked_answer(scaled.topic, mark and scaled.of(mark))
        if mark is None or answer.score in (None, score_of(adopted.topic, adopted.of(mark))):
            return answer, None
        why = f"The rubric of `{topic.name}` in checks.py has changed since it was marked."
        if topic.points != topic.revised.points:
            why = (
                f"`{topic.name}` was marked out of {points(topic.points)}, and checks.py now gives "
                f"it {points(topic.revised.points)} points."
            )
        step = (
            "Run `grade review`, and on its first page choose whether the markers' rubric or the "
            "one in checks.py applies. Or put checks.py back as it was."
        )
        return answer, Doubt("marking", why, step)


def marked_answer(topic: Topic, mark: Mark | None) -> MarkedAnswer:
    score = score_of(topic, mark)
    if mark is None or score is None:
        return MarkedAnswer(topic.name, topic.points)
    reasons = [Reason(item.text, item.points) for item in chosen_items(topic, mark)]
    if mark.points:
        reasons.append(Reason("The marker's own adjustment", mark.points))
    others = [item for item in topic.rubric if item.points > 0 and item.id not in mark.items]
    missed = tuple(Reason(item.text, item.points) for item in others if score < topic.points)
    return MarkedAnswer(topic.name, topic.points, score, tuple(reasons), mark.comment, missed)


def marked_function(topic: Topic, code: Code, mark: Mark) -> MarkedFunction:
    lines = tuple(Remark(place_of(one, code), one.text) for one in mark.lines)
    change = change_by(mark, topic, code)
    return MarkedFunction(topic.name, change, topic.is_extra, mark.comment, lines)


def comment_on(place: Place, code: Code, text: str) -> LineComment:
    repeat = _alike(place.code, code.listing).index(place)
    return LineComment(place.code.strip(), repeat, place in code.suspects[:1], text)


def place_of(comment: LineComment, code: Code) -> Place | None:
    """This student's own copy of the line, under any names; or for a faulty line, their own."""
    alike = _alike(comment.code, code.listing)
    if comment.repeat < len(alike):
        return alike[comment.repeat]
    unnamed = _unnamed(comment.code)
    if len(renamed := [one for one in code.listing if _unnamed(one.code) == unnamed]) == 1:
        return renamed[0]
    return code.suspects[0] if comment.is_suspect and code.suspects else None


def _unnamed(line: str) -> str:
    return "".join(_VARIABLE.sub("_", line.partition("#")[0]).split())


def _alike(line: str, listing: Sequence[Place]) -> list[Place]:
    wanted = "".join(line.split())
    return [place for place in listing if "".join(place.code.split()) == wanted]


def change_by(mark: Mark | None, topic: Topic, code: Code) -> float:
    """Return the adjustment, limited to leave the function between no points and all of them."""
    wanted = code.score + ((mark and mark.points) or 0)
    return round(min(max(wanted, 0), topic.points) - code.score, 6)


def doubt_about(
    topic: Topic, part: Part, code: Code, marks: Mapping[str, Mark], parts: Parts
) -> Doubt | None:
    name = topic.name
    if mark := mark_of(part, marks):
        out_of = mark.out_of or (topic.declared or topic).points
        if not mark.points or (mark.automatic, out_of) == (code.score, topic.points):
            return None
        why = f"The checks give `{name}` other points than when a marker adjusted it."
        then, now = points(mark.automatic or 0), points(code.score)
        if out_of != topic.points:
            then, now = f"{then} of {points(out_of)}", f"{now} of {points(topic.points)}"
        detail = (
            f"A marker changed `{name}` by {mark.points:+g} when the checks gave it {then}. "
            f"They now give {now}."
        )
        return Doubt("marking", why, _STEP, detail=detail)
    old = parts.last_marked(part, marks) if marks else None
    if old and change_by(old[0], topic, code):
        why = f"`{name}` has changed since a marker adjusted it."
        detail = f"A marker's {old[0].points:+g} for `{name}` no longer applies."
        return Doubt("marking", why, _STEP, detail=detail)
    return None


def to_check(topic: Topic, marks: Mapping[str, Mark], parts: Parts) -> dict[str, Part]:
    """Return the key of each mark that is in doubt, with one student's work that has it."""
    adjusted = {key for key, mark in marks.items() if mark.points}
    scores: dict[str, set[float]] = {}
    doubted = []
    for student in parts.students_with(topic.name, adjusted) if adjusted else ():
        part, code = parts.of_student(student).get(topic.name, (None, None))
        if part and isinstance(code, Code):
            scores.setdefault(part.shared, set()).add(code.score)
            if doubt_about(topic, part, code, marks, parts):
                doubted.append(part)
    found: dict[str, Part] = {}
    for part in doubted:
        # New checks may tell a group's members apart, and one adjustment then cannot fit all.
        is_with_group = part.own not in marks and len(scores[part.shared]) == 1
        found.setdefault(part.shared if is_with_group and part.shared in marks else part.own, part)
    return found
