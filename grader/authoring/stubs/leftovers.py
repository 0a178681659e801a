"""Refuses a file for students that still holds a solution marker or a model answer."""

import re
from collections.abc import Collection
from contextlib import suppress

from grader.authoring.stubs.solution_markers import is_staff_cell
from grader.checks.layout import is_data
from grader.errors import GradeError
from grader.grading.answers import places
from grader.submission.text import NotebookCell, cells_of, notebook_in

_MARKERS = (
    # nbgrader's, and near misses that it would pass over
    r"(?<![A-Z])(BEGIN|END)[ \t_]+(SOLUTION|HIDDEN[ \t_]+TEST|MARK(ING)?[ \t_]+SCHEME)",
    r"#.*\bAUTOTEST\b",
    # Otter's
    r"#\s*(BEGIN|END)\s*(QUESTION|PROMPT|TESTS|TEST CONFIG|IGNORE|PLUGIN)",
    r"^\s*BEGIN (QUESTION|ASSIGNMENT)\s*$",
    r"#\s*ASSIGNMENT\s+CONFIG\b",
    r"#\s*IGNORE\s*$|^\s*#\s*SOLUTION\s*$|^\s*#+\s*IGNORE\s*[:(-]",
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
_BLANK_TEXT = re.compile(r"(?i)your (answer|code) here[\W_]*$")
# After the prompt and any comments, the code ends, or has a gap to fill, or returns its names.
_BLANK_CODE = re.compile(
    r"NotImplementedError|(?i:your (answer|code) here)[^\w\n]*(\n[ \t]*(#.*)?)*"
    r"(\Z|(?<=\s)(pass\b|return\b[A-Za-z_, ]*(\n|\Z)|([^#\n]*=\s*)?(\.\.\.|None\b)))"
)


def refuse_markers(place: str, text: str, own_markers: Collection[str] = ()) -> None:
    """Raise GradeError if a line of this text holds a solution marker.

    `place` says where the text is from, for the error message. `own_markers` are extra strings that
    the course uses as solution markers.
    """
    for line in text.split("\n"):
        if _MARKER.search(line) or any(words in line for words in own_markers):
            raise _refusal(place, line)


def refuse_markers_in_file(path: str, text: str, own_markers: Collection[str] = ()) -> None:
    """Raise GradeError if a script, notebook or data file holds a solution marker.

    `text` is the file's content, and `path` is relative to the course's folder, such as
    assignments/hw/hw.py. `own_markers` are any custom solution markers that the course uses.
    """
    cells: list[NotebookCell] = []
    if path.lower().endswith(".ipynb"):
        with suppress(GradeError):  # A damaged notebook is searched as plain text.
            cells = cells_of(notebook_in(path, text))
    if cells:
        for cell in cells:
            _refuse_in_cell(f"{path}, cell {cell.number}", cell, own_markers)
    elif not is_data(path) or path.endswith(".py"):
        refuse_markers(path, text, own_markers)
    elif marker := _IN_DATA.search(text):
        raise _refusal(path, marker[0])


def refuse_answers_in_file(path: str, text: str, questions: Collection[str]) -> None:
    """Raise GradeError if a Markdown or text file holds an answer to one of the named questions.

    An answer is any text under a label such as "Answer to `curves`:". Notebooks are not checked
    here, as validation checks them.
    """
    if not (questions and path.lower().endswith((".md", ".markdown", ".txt"))):
        return
    answering = None
    for line in text.split("\n"):
        if label := places.label_in(line, questions):
            answering = label.question if label.is_answer else None
            line = label.rest
        elif line.startswith("#"):
            answering = None
        if answering is None:
            continue
        written = _BLANK_TEXT.sub("", places.without_placeholders(line, answering))
        if re.search(r"[^\W_]", written):
            raise GradeError(
                f"Refused: {path} has an answer to {answering}: `{line.strip()[:70]}`. Move the "
                "file to solutions/. If it is meant for students, leave only the answer's label."
            )


def _refuse_in_cell(place: str, cell: NotebookCell, own_markers: Collection[str]) -> None:
    """Raise GradeError if a notebook cell has a solution marker, or still has a model answer.

    `place` names the cell in the error. `own_markers` are a course's custom solution markers.
    """
    source, is_code = cell.source, cell.kind == "code"
    is_block = cell.kind == "raw" and _RAW_BLOCK.match(source)
    if is_block or is_staff_cell(source, is_code=is_code):
        raise _refusal(place, source.lstrip().partition("\n")[0])
    refuse_markers(place, source, own_markers)
    # nbgrader gives a checksum to each cell that it has made ready for students.
    role = cell.metadata.get("nbgrader") or {}
    is_unreleased = role.get("solution") and not role.get("checksum")
    blank = _BLANK_CODE if is_code else _BLANK_TEXT
    if is_unreleased and source.strip() and not blank.search(source):
        raise GradeError(
            f"Refused: {place} is an answer, by nbgrader's metadata, and is not blank. Empty it, "
            "or move the notebook to solutions/ and run `grade key`."
        )


def _refusal(place: str, line: str) -> GradeError:
    """Make the error for a solution marker that was found on this line."""
    return GradeError(
        f"Refused: students would get a marker, and perhaps what it marks, in {place}: "
        f"`{line.strip()[:70]}`. Remove both. If it is meant for students, reword it."
    )
