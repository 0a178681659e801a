"""Refuses a file for students in which a marker's words remain, since what it marks may too."""

import json
import re
from typing import Any

from grader.errors import GradeError

_MARKERS = (
    # nbgrader's, and near misses that it would pass over
    r"(?<![A-Z])(BEGIN|END)[ \t_]+(SOLUTION|HIDDEN[ \t_]+TEST|MARK(ING)?[ \t_]+SCHEME)",
    r"#.*\bAUTOTEST\b",
    # Otter's
    r"#\s*(BEGIN|END)\s*(QUESTION|PROMPT|TESTS|TEST CONFIG|IGNORE|PLUGIN)",
    r"^\s*BEGIN (QUESTION|ASSIGNMENT)\s*$",
    r"#\s*ASSIGNMENT\s+CONFIG\b",
    r"#\s*IGNORE\s*$|^\s*#\s*SOLUTION\s*$",
    r"[^#\s]\s*#\s*(SOLUTION|SEED\s*$)",
    r"^\s*```otter\s*$",
    # In other letter cases, only a comment that does not go on as a sentence
    r"(?i:(#|<!--|===)\s*(BEGIN|END)\s+(SOLUTION|HIDDEN\s+TESTS?|MARK\s+SCHEME|IGNORE)"
    r"(\s+NO\s+PROMPT)?\s*([^\w\s]|$))",
    r"(?i:^\s*(##\s*IGNORE\s*##|#\s*ASSIGNMENT\s+CONFIG\s*$))",
)
_MARKER = re.compile("|".join(_MARKERS))
_RAW_BLOCK = re.compile(r"(?i)#\s+(BEGIN|END)\s+(QUESTION|PROMPT|SOLUTION|TESTS)")
# A data set may hold any words, and its author cannot reword it.
_IN_DATA = re.compile(r"(?m)^[^\w\n]*BEGIN (SOLUTION|HIDDEN TESTS|MARK SCHEME)")
_BLANK = re.compile(r"(?i)your (answer|code) here|NotImplementedError")


def refuse_markers(place: str, text: str) -> None:
    for line in text.split("\n"):
        if _MARKER.search(line):
            raise _refusal(place, line)


def refuse_markers_in_file(path: str, text: str) -> None:
    """`path` is within a course, such as assignments/hw/hw.py."""
    if path.endswith(".ipynb") and (cells := _cells(text)):
        for number, cell in enumerate(cells, 1):
            _refuse_in_cell(f"{path}, cell {number}", cell)
    elif "data" not in path.split("/")[2:] or path.endswith(".py"):
        refuse_markers(path, text)
    elif marker := _IN_DATA.search(text):
        raise _refusal(path, marker[0])


def _refuse_in_cell(place: str, cell: dict[str, Any]) -> None:
    source = cell["source"]
    if cell.get("cell_type") == "raw" and _RAW_BLOCK.match(source):
        raise _refusal(place, source.partition("\n")[0])
    refuse_markers(place, source)
    # nbgrader gives a checksum to each cell that it has made ready for students.
    role = (cell.get("metadata") or {}).get("nbgrader") or {}
    is_unreleased = role.get("solution") and not role.get("checksum")
    if is_unreleased and source.strip() and not _BLANK.search(source):
        raise GradeError(
            f"Refused: {place} is an answer, by nbgrader's metadata, and is not blank. Empty it, "
            "or move the notebook to solutions/ and run `grade key`."
        )


def _cells(text: str) -> list[dict[str, Any]] | None:
    try:
        return [
            {**cell, "source": "".join(cell.get("source", ""))}
            for cell in json.loads(text)["cells"]
        ]
    except (ValueError, KeyError, TypeError, AttributeError):
        return None


def _refusal(place: str, line: str) -> GradeError:
    return GradeError(
        f"Refused: students would get a marker, and perhaps what it marks, in {place}: "
        f"`{line.strip()[:70]}`. Remove both. If it is meant for students, reword it."
    )
