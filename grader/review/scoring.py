"""What the markers' work comes to, for one student."""

import re
import sqlite3
from collections.abc import Sequence

import msgspec

from grader.doubt import Doubt
from grader.report.words import points
from grader.result import Place
from grader.review.ledger import Ledger
from grader.review.parts import Parts, mark_of
from grader.review.records import NOTHING_EARNED, Code, Item, LineComment, Mark, Part, Topic

_VARIABLE = re.compile(r"(?<![\w.])(?!return\b)[^\W\d]\w*\b(?![.(])")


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
        ledger, self._parts = Ledger(connection), Parts(connection)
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
                answers.append(marked_answer(topic, mark))
            elif part and isinstance(body, Code):
                doubts += self._doubts(topic, part, body, mark)
                if mark and (mark.points or mark.comment or mark.lines):
                    functions.append(marked_function(topic, body, mark))
        return Review(tuple(answers), tuple(functions)), doubts

    def _doubts(self, topic: Topic, part: Part, code: Code, mark: Mark | None) -> list[Doubt]:
        step = "Open it in `grade review`, and adjust it again or let it stand."
        if mark and mark.points and mark.automatic != code.score:
            why = f"The checks give `{topic.name}` other points than when a marker adjusted it."
            detail = (
                f"A marker changed `{topic.name}` by {mark.points:+g} when the checks gave it "
                f"{points(mark.automatic or 0)}. They now give {points(code.score)}."
            )
            return [Doubt("marking", why, step, detail=detail)]
        marks = self._marks[topic.name]
        old = self._parts.last_marked(part, marks) if marks and not mark else None
        if old and change_by(old[0], topic, code):
            why = f"`{topic.name}` has changed since a marker adjusted it."
            detail = f"A marker's {old[0].points:+g} for `{topic.name}` no longer applies."
            return [Doubt("marking", why, step, detail=detail)]
        return []


def chosen_items(topic: Topic, mark: Mark | None) -> list[Item]:
    return [item for item in topic.rubric if mark and item.id in mark.items]


def score_of(topic: Topic, mark: Mark | None) -> float | None:
    if mark is None or not mark.decides({item.id for item in topic.rubric}):
        return None
    items = chosen_items(topic, mark)
    is_from_full = topic.starts_from_full and NOTHING_EARNED not in [item.id for item in items]
    total = topic.points * is_from_full + sum(item.points for item in items)
    return round(min(max(total + (mark.points or 0), 0), topic.points), 6)


def change_by(mark: Mark | None, topic: Topic, code: Code) -> float:
    """It leaves the function between no points and all of them."""
    wanted = code.score + ((mark and mark.points) or 0)
    return round(min(max(wanted, 0), topic.points) - code.score, 6)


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
