"""grades.csv and the class page, which describe a whole class to its instructor."""

import csv
import io
import statistics
from urllib.parse import quote

from grader.checks.assignment import Assignment
from grader.classroom.batch import changes, holds
from grader.classroom.batch.marks import Marks, Standing
from grader.classroom.batch.summary import Summary
from grader.classroom.lms.cells import as_text
from grader.grading.report import html
from grader.grading.report.words import points, printable
from grader.values.plot import Plot

_MOST_CHANGES_SHOWN = 1000


def grades_csv(assignment: Assignment, marks: Marks) -> bytes:
    names = [task.name for task in assignment.graded]
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    first = ["student", "score", "max_score", "status", "name", "raw_score", "bonus"]
    last = ["adjustments", "needs_a_look", "held_score", "held_because"]
    writer.writerow([*first, *names, *assignment.questions, *last])
    for _, one in sorted(marks.students.items()):
        bonus = None if one.raw is None else one.bonus + one.bonus_by_hand
        adjustments = "; ".join(adjustment.reason for adjustment in one.adjustments)
        # People copy `score` into gradebooks, so a held mark stands in a column of its own.
        score, held_score = (None, one.final) if one.doubts else (one.final, None)
        cells = [one.id, score, marks.out_of, one.shown_status, one.name, one.raw, bonus]
        cells += [*map(one.functions.get, names), *map(one.answers.get, assignment.questions)]
        cells += [adjustments, one.concern, held_score, " ".join(map(str, one.doubts))]
        writer.writerow(map(_cell, cells))
    return buffer.getvalue().encode()


def class_page(
    assignment: Assignment,
    marks: Marks,
    summary: Summary,
    notices: list[str],
    facts: list[str],
    similar: int | None,
) -> str:
    """Render index.html. `similar` counts the groups of similar work, if work was compared."""
    lines = marks.in_order()
    scores = [one.final for one in lines if one.final is not None]
    history = [change for change in marks.history if not change.is_first]
    history.sort(key=lambda change: change.time, reverse=True)
    return html.render(
        "class.html",
        assignment=assignment,
        marks=marks,
        lines=lines,
        holds=holds.of_class(marks),
        address=_address,
        graded=sum(one.status == "graded" for one in lines),
        averages=(statistics.mean(scores), statistics.median(scores)) if scores else None,
        histogram=_histogram(scores, marks.out_of),
        lessons=summary.lessons(),
        passes=summary.passes,
        history=history[:_MOST_CHANGES_SHOWN],
        changed=len(history),
        in_words=changes.in_words,
        notices=notices,
        facts=facts,
        similar=similar,
        **html.script("class.js"),
    )


def _address(one: Standing) -> str:
    return f"students/{quote(one.folder)}/report.html"


def _histogram(scores: list[float], out_of: float) -> Plot:
    counts = [0] * 11  # Full marks get a bar of their own.
    for score in scores:
        counts[min(int(score * 10 / out_of + 1e-9), 10)] += 1
    edges = [points(out_of * tenth / 10) for tenth in range(11)]
    ranges = [f"from {edges[i]} to under {edges[i + 1]}" for i in range(10)]
    ranges.append(f"with {edges[10]}{' or more' * (max(scores, default=0) > out_of)}")
    listed = ", ".join(f"{n} {words}" for n, words in zip(counts, ranges, strict=True) if n)
    caption = f"Students by final mark: {listed}." if scores else "Nobody has a mark."
    return Plot(caption, "final mark", "students").bars(edges, counts)


def _cell(value: object) -> str:
    if isinstance(value, int | float):
        return points(value)
    return as_text(printable(" ".join(str(value or "").splitlines())))
