"""Which column of a gradebook takes the marks, and what it is out of."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from grader.classroom.lms import moodle
from grader.classroom.lms.cells import label, parse_number
from grader.classroom.lms.roster import BLACKBOARD, BRIGHTSPACE, CANVAS, MOODLE, Format
from grader.classroom.lms.table import Row, Table
from grader.errors import GradeError

# What each LMS adds to a column's title. Anything before it is the instructor's own text.
_ENDINGS = {
    CANVAS: r"\(\d+\)$",
    MOODLE: f"^(?:{'|'.join(moodle.GRADE)})$",
    BLACKBOARD: r"(?:\[[^\[\]]*:[^\[\]\d]*(?P<points>\d[\d.,]*)(?P<display>[^\[\]]*)\] *)?\| *\d+$",
    BRIGHTSPACE: r"points grade *(?:<(?:[^<>]*?maxpoints: *(?P<points>[\d.,]*\d))?[^<>]*>?)?$",
}
_NOT_POINTS = re.compile(r"[A-F][+-]?|[\d.,]+ ?%|(in)?complete", re.IGNORECASE)


class Names(NamedTuple):
    assignment: str
    title: str
    others: Sequence[str]  # the course's other assignments
    canvas_id: str = ""  # Canvas's number for the assignment, if the work was pulled


def choose(table: Table, kind: Format, names: Names, asked: str | None) -> int:
    headings = [cell.strip() for cell in table.header.cells]
    titles = {
        i: text[: end.start()] for i, text in enumerate(headings) if (end := _end(kind, text))
    }
    if asked:
        allowed = titles or [i for i in range(len(headings)) if i not in table.columns(kind.ids)]
        chosen = (
            [i for i in allowed if label(asked) in (label(headings[i]), label(titles.get(i, "")))]
            or [i for i in titles if _mentions(titles[i], asked)]
            or [i for i in titles if _mentions(headings[i], asked)]
        )
    elif kind is CANVAS and names.canvas_id:
        chosen = [i for i in titles if canvas_id(headings[i]) == names.canvas_id]
    else:
        chosen = [i for i in titles if _is_named(titles[i], names)] or list(titles)
        if len(chosen) == 1 and _is_anothers(titles[chosen[0]], names):
            chosen = []
    if len(chosen) != 1:
        listed = "; ".join(headings[i] for i in chosen or titles or range(len(headings)))
        raise GradeError(f"Say with --column which column of {table.path} is meant: {listed}")
    heading = headings[chosen[0]]
    if kind is CANVAS and names.canvas_id and canvas_id(heading) not in ("", names.canvas_id):
        raise GradeError(
            f"The work was pulled from assignment {names.canvas_id}, and the column '{heading}' "
            "is another assignment's."
        )
    return chosen[0]


def canvas_id(heading: str) -> str:
    """Read the assignment's number from a heading such as `Homework 2 (34)`."""
    end = _end(CANVAS, heading.strip())
    return end[0].strip("()") if end else ""


def points_possible_rows(table: Table) -> list[Row]:
    """Find Canvas's row of maximums, if the gradebook has it."""
    return [row for row in table.rows[:5] if "pointspossible" in map(label, row.cells)][:1]


def stated_maximum(table: Table, kind: Format, column: int) -> str:
    if kind is CANVAS:
        for row in points_possible_rows(table):
            return row[column]
    if kind is MOODLE:
        stated = table.column(*moodle.MAXIMUM)
        cells = (row[column + 1 if stated is None else stated] for row in table.rows)
        return next((cell for cell in cells if re.fullmatch(r"[\d.,]+", cell)), "")
    end = _end(kind, table.header[column])
    return (end and end.groupdict().get("points")) or ""


def maximum(table: Table, kind: Format, column: int, given: float | None) -> float:
    """Refuses a column whose scale is not certain."""
    if given is not None and not 0 < given < 1e6:
        raise GradeError("--points must be above 0.")
    about = f"{table.path}: the column '{table.header[column]}'"
    if objection := _objection(table, kind, column):
        raise GradeError(f"{about} {objection}")
    text = stated_maximum(table, kind, column)
    is_settled = given and re.fullmatch(r"\d{1,3}[,.]\d{3}", text) and given >= 1000
    where = f"{table.path}, the column's maximum (--points can settle this)"
    stated = parse_number(text, where) if text and not is_settled else 0
    if stated and given and stated != given:
        raise GradeError(f"{table.path} says that column is out of {stated:g}, not {given:g}.")
    if not (points := stated or given):
        raise GradeError(f"{about} does not say what it is out of. Give that with --points.")
    return points


def _objection(table: Table, kind: Format, column: int) -> str:
    heading, end = table.header[column], _end(kind, table.header[column])
    is_scale = table.columns(moodle.SCALE) or any("\n" in row[column + 1] for row in table.rows)
    if kind is MOODLE and is_scale and not table.columns(moodle.MAXIMUM):
        return (
            "takes the labels of a scale, and Moodle would skip numbers. Set the assignment's "
            "grade type to Point, or give this file as --roster and enter the labels yourself."
        )
    if kind is CANVAS and re.search(r"(Current|Final) (Score|Points|Grade)", heading):
        return "would be ignored by Canvas, which takes it for a total. Rename the assignment."
    display = label((end and end.groupdict().get("display")) or "")
    shown = display if display in ("percentage", "letter", "text", "completeincomplete") else ""
    cells = (row[column] for row in table.rows)
    other = shown or next(filter(_NOT_POINTS.fullmatch, cells), "")
    is_out_of_100 = re.fullmatch(r"100([.,]0{1,2})?", stated_maximum(table, kind, column))
    if other and not (is_out_of_100 and other.endswith(("%", "percentage"))):
        return (
            f"is not in points ('{other}'). Have {kind.name} show it as points, and download the "
            "gradebook again."
        )
    return ""


def _end(kind: Format, heading: str) -> re.Match[str] | None:
    return re.search(_ENDINGS[kind], heading, re.IGNORECASE)


def _is_named(title: str, names: Names) -> bool:
    """A title must be whole: "Deep networks" is not "Networks"."""
    parts = map(label, re.split(r"[:|()\[\]]| [-–] |(?<=\d)\.? ", title))
    return _mentions(title, names.assignment) or label(names.title) in parts


def _is_anothers(title: str, names: Names) -> bool:
    longer = [other for other in names.others if len(other) > len(names.assignment)]
    rivals = longer if _mentions(title, names.assignment) else names.others
    return any(_mentions(title, o) or _mentions(title, o.replace("_", " ")) for o in rivals)


def _mentions(heading: str, name: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(name.strip())}(?!\w)", heading, re.IGNORECASE))
