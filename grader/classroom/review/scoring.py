"""Turns the markers' marks into one student's points and comments, with any doubts about them."""

import re
import sqlite3
from collections.abc import Mapping, Sequence

import msgspec

from grader.classroom.doubt import Doubt
from grader.classroom.review import rubrics
from grader.classroom.review.mark_store import MarkStore
from grader.classroom.review.records import (
    Content,
    LineComment,
    Mark,
    Markable,
    StoredAnswer,
    StoredCode,
    StudentWork,
)
from grader.classroom.review.work_store import WorkStore, mark_of
from grader.grading.report.words import points
from grader.result import Place

_VARIABLE = re.compile(r"(?<![\w.])(?!return\b)[^\W\d]\w*\b(?![.(])")
_CHECK_THE_ADJUSTMENT = (
    'Run `grade review`, and open each link under "Adjustments to check" on its first page. '
    "Adjust the function again, or keep its mark."
)
_CHOOSE_A_RUBRIC = (
    "Run `grade review`, and on its first page choose whether the markers' rubric or the "
    "one in checks.py applies. Or put checks.py back as it was."
)


class ScoreLine(msgspec.Struct, frozen=True):
    """A rubric item or an adjustment, as the student's report lists it."""

    text: str
    points: float


class MarkedAnswer(msgspec.Struct, frozen=True):
    """What a student is told about one of their answers."""

    name: str
    max_score: float
    score: float | None = None  # None until it is marked
    reasons: tuple[ScoreLine, ...] = ()
    comment: str = ""
    missed: tuple[ScoreLine, ...] = ()  # the items that would have earned more
    garbled: tuple[str, ...] = ()  # the student's files whose encoding had to be guessed


class PlacedComment(msgspec.Struct, frozen=True):
    """A marker's comment, with the line of one student's code beside which it is shown."""

    place: Place | None  # None if it was written on a line that this student does not have
    text: str


class MarkedFunction(msgspec.Struct, frozen=True):
    """What a student is told about a function that a marker adjusted or commented on."""

    name: str
    change: float  # to the points that the checks gave
    extra: bool
    comment: str
    lines: tuple[PlacedComment, ...]


class Review(msgspec.Struct, frozen=True):
    """The results of marking by hand, as shown to one student. No marker is named."""

    answers: tuple[MarkedAnswer, ...] = ()
    functions: tuple[MarkedFunction, ...] = ()

    @property
    def unmarked(self) -> list[str]:
        """The names of the questions that are worth points, and still wait for a marker."""
        return [answer.name for answer in self.answers if answer.score is None and answer.max_score]


class Scorer:
    """Works out the scores and comments that each student has been given by markers.

    The marks are read once, at the start, so marking that goes on meanwhile has no effect.
    """

    def __init__(self, connection: sqlite3.Connection) -> None:
        mark_store = MarkStore(connection)
        self._work_store = WorkStore(connection)
        connection.execute("BEGIN")
        with connection:
            self.latest = mark_store.latest_action()  # the id of the last action that counts
            self._markables = mark_store.markables()
            self._marks = {name: mark_store.marks(name) for name in self._markables}
        kinds = {markable.kind for markable in self._markables.values()}
        self._has_questions = "question" in kinds

    def review(self, student: str) -> tuple[Review, list[Doubt]]:
        """Collect what the markers gave this student, and any doubts about it."""
        if not (self.latest or self._has_questions):
            return Review(), []
        answers, functions, doubts = [], [], []
        their_work = self._work_store.of_student(student)
        for name, markable in self._markables.items():
            work, content = their_work.get(name, (None, None))
            marks = self._marks[name]
            mark = mark_of(work, marks) if work else None
            doubt = None
            if markable.kind == "question":
                answer, doubt = self._score_answer(markable, mark)
                if isinstance(content, StoredAnswer):
                    answer = msgspec.structs.replace(answer, garbled=content.garbled)
                answers.append(answer)
            elif work and isinstance(content, StoredCode):
                doubt = adjustment_doubt(markable, work, content, marks, self._work_store)
                if mark and (mark.points or mark.comment or mark.lines):
                    functions.append(marked_function(markable, content, mark))
            if doubt:
                doubts.append(doubt)
        return Review(tuple(answers), tuple(functions)), doubts

    def _score_answer(
        self, question: Markable, mark: Mark | None
    ) -> tuple[MarkedAnswer, Doubt | None]:
        """Return (the answer with its score, a doubt about that score or None).

        If the author has changed the question's points or rubric, a marker must choose between
        scaling the old rubric and adopting the new one. Until then, the scaled score is used, with
        a doubt if the other choice would give a different score.
        """
        if question.revised is None:
            return marked_answer(question, mark), None
        scaled = rubrics.scaled(question, question.revised)
        if mark is None:
            return marked_answer(scaled.new, None), None
        answer = marked_answer(scaled.new, scaled.convert(mark))
        adopted = rubrics.adopted(question, question.revised, self.latest)
        if answer.score in (None, rubrics.score_of(adopted.new, adopted.convert(mark))):
            return answer, None
        if question.points == question.revised.points:
            why = f"The rubric of `{question.name}` in checks.py has changed since it was marked."
        else:
            why = (
                f"`{question.name}` was marked out of {points(question.points)}, and checks.py now "
                f"gives it {points(question.revised.points)} points."
            )
        return answer, Doubt("marking", why, _CHOOSE_A_RUBRIC)


def marked_answer(question: Markable, mark: Mark | None) -> MarkedAnswer:
    """Return an answer's score, with the rubric items that it earned and those that it missed."""
    score = rubrics.score_of(question, mark)
    if mark is None or score is None:
        return MarkedAnswer(question.name, question.points)
    got = [ScoreLine(item.text, item.points) for item in rubrics.chosen_items(question, mark)]
    if mark.points:
        got.append(ScoreLine("The marker's own adjustment", mark.points))
    missed = []
    if score < question.points:
        for item in question.rubric:
            if item.points > 0 and item.id not in mark.items:
                missed.append(ScoreLine(item.text, item.points))
    return MarkedAnswer(
        question.name, question.points, score, tuple(got), mark.comment, tuple(missed)
    )


def marked_function(function: Markable, code: StoredCode, mark: Mark) -> MarkedFunction:
    """Return the points that a marker added to or took off a function, with their comments.

    The points are limited so that the score stays between zero and full marks. A comment on a line
    may have been written on another student's code, so it is attached to the matching line of this
    student's `code`.
    """
    lines = tuple(PlacedComment(_place_of(comment, code), comment.text) for comment in mark.lines)
    change = adjustment_of(mark, function, code)
    return MarkedFunction(function.name, change, function.is_extra, mark.comment, lines)


def score_with(markable: Markable, mark: Mark | None, content: Content) -> float | None:
    """Return what an answer or a function earns with this mark, or None for an unmarked answer."""
    if isinstance(content, StoredCode):
        return content.score + adjustment_of(mark, markable, content)
    return rubrics.score_of(markable, mark)


def adjustment_of(mark: Mark | None, function: Markable, code: StoredCode) -> float:
    """Return the points that a marker added to or took off a function's automatic score.

    The amount is limited so that the final score stays between zero and the function's points.
    """
    wanted = code.score
    if mark and mark.points:
        wanted += mark.points
    return round(min(max(wanted, 0), function.points) - code.score, 6)


def adjustment_doubt(
    function: Markable,
    work: StudentWork,
    code: StoredCode,
    marks: Mapping[str, Mark],
    work_store: WorkStore,
) -> Doubt | None:
    """Return a doubt if a marker's change to a function's score may be out of date, or None.

    That is so if the student's code, the automatic score or the maximum points have changed since
    then.
    """
    if mark := mark_of(work, marks):
        return _doubt_if_checks_changed(function, code, mark)
    earlier = work_store.last_marked(work, marks) if marks else None
    if earlier and adjustment_of(earlier[0], function, code):
        why = f"`{function.name}` has changed since a marker adjusted it."
        detail = f"A marker's {earlier[0].points:+g} for `{function.name}` no longer applies."
        return Doubt("marking", why, _CHECK_THE_ADJUSTMENT, detail=detail)
    return None


def _doubt_if_checks_changed(function: Markable, code: StoredCode, mark: Mark) -> Doubt | None:
    out_of = mark.out_of or (function.declared or function).points
    if not mark.points or (mark.automatic, out_of) == (code.score, function.points):
        return None
    why = f"The checks give `{function.name}` other points than when a marker adjusted it."
    then, now = points(mark.automatic or 0), points(code.score)
    if out_of != function.points:
        then, now = f"{then} of {points(out_of)}", f"{now} of {points(function.points)}"
    detail = (
        f"A marker changed `{function.name}` by {mark.points:+g} when the checks gave it {then}. "
        f"They now give {now}."
    )
    return Doubt("marking", why, _CHECK_THE_ADJUSTMENT, detail=detail)


def adjustments_to_check(
    function: Markable, marks: Mapping[str, Mark], work_store: WorkStore
) -> dict[str, StudentWork]:
    """Find the hand-made changes to a function's score that a marker should review.

    A change needs review if the student's code or the checks have been altered since it was made.
    The result maps the id of each mark to review (a group's or one student's) to the work of one
    student whom that mark covers.
    """
    adjusted = {key for key, mark in marks.items() if mark.points}
    if not adjusted:
        return {}
    scores_by_group: dict[str, set[float]] = {}
    doubted = []
    for student in work_store.students_with(function.name, adjusted):
        work, code = work_store.of_student(student).get(function.name, (None, None))
        if work and isinstance(code, StoredCode):
            scores_by_group.setdefault(work.group_key, set()).add(code.score)
            if adjustment_doubt(function, work, code, marks, work_store):
                doubted.append(work)
    found: dict[str, StudentWork] = {}
    for work in doubted:
        has_groups_mark = work.group_key in marks and work.own_key not in marks
        # New checks may tell a group's members apart, and one adjustment then cannot fit all.
        if has_groups_mark and len(scores_by_group[work.group_key]) == 1:
            found.setdefault(work.group_key, work)
        else:
            found.setdefault(work.own_key, work)
    return found


def comment_on(place: Place, code: StoredCode, text: str) -> LineComment:
    """Make a marker's comment on the line `place` of a student's code.

    The comment identifies the line by its text, so that it can be shown in other students' code
    too.
    """
    repeat = _lines_like(place.code, code.listing).index(place)
    return LineComment(place.code.strip(), repeat, place in code.suspects[:1], text)


def _place_of(comment: LineComment, code: StoredCode) -> Place | None:
    """Find the line of this student's code on which to show a marker's comment, or return None.

    The comment may have been written on another student's code. Look for a line with the same text
    as the commented line, and then for one that differs only in variable names. Failing that, if
    the commented line was a suspect (a line flagged as likely wrong), use this student's first
    suspect.
    """
    same = _lines_like(comment.code, code.listing)
    if comment.repeat < len(same):
        return same[comment.repeat]
    wanted = _without_variable_names(comment.code)
    renamed = [place for place in code.listing if _without_variable_names(place.code) == wanted]
    if len(renamed) == 1:
        return renamed[0]
    if comment.is_suspect and code.suspects:
        return code.suspects[0]
    return None


def _without_variable_names(line: str) -> str:
    return "".join(_VARIABLE.sub("_", line.partition("#")[0]).split())


def _lines_like(line: str, listing: Sequence[Place]) -> list[Place]:
    """Return the lines in `listing` that are the same as `line`, ignoring whitespace."""
    wanted = "".join(line.split())
    return [place for place in listing if "".join(place.code.split()) == wanted]
