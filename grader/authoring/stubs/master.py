"""Reads an author's master notebook: Otter's blocks and settings, and nbgrader's metadata."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from grader.authoring.stubs import solution_markers
from grader.checks.course import read_text
from grader.errors import GradeError
from grader.submission.text import cells_of

_BLOCK = re.compile(r"(?i)\s*#+\s*(BEGIN|END)\s+(QUESTION|PROMPT|SOLUTION|TESTS)")
_CONFIG = re.compile(r"(?i)\s*#+\s*ASSIGNMENT\s+CONFIG")
# Otter also drops a cell that begins "# Ignore the warnings". Any other notebook needs it.
_IGNORED_BY_OTTER = re.compile(r"(?i)#[^\S\n]*IGNORE|##\s*IGNORE\s*##")


@dataclass(frozen=True)
class Cell:
    """One cell of the author's notebook, with flags that say how to make the students' version."""

    id: str
    place: str  # for errors
    kind: str  # code, markdown or raw
    text: str
    metadata: dict[str, Any]
    attachments: dict[str, Any]
    is_answer: bool = False  # The whole of it is a model answer.
    needs_prompt: bool = True  # Students need a place of their own for that answer.
    number: int = 0  # in the author's notebook
    outputs: list[Any] = field(default_factory=list)
    block: str = ""  # "PROMPT" or "SOLUTION", if it lies in such a block of Otter's
    answers: str = ""  # the imported question whose answer goes in it
    tests: str = ""  # the task whose visible tests it holds
    checks: str = ""  # the task that it is the check cell of

    @property
    def role(self) -> dict[str, Any]:
        """What nbgrader's metadata says of the cell."""
        role = self.metadata.get("nbgrader")
        return role if isinstance(role, dict) else {}

    @property
    def is_for_staff(self) -> bool:
        """Whether its first line, such as `# HIDDEN`, keeps it from students."""
        return solution_markers.is_staff_cell(self.text, is_code=self.kind == "code")


@dataclass
class OtterQuestion:
    """One of Otter's question blocks. It holds the master's `cells[start:end]`, and its tests."""

    cell: Cell  # that begins it
    settings: dict[str, Any]
    start: int
    end: int = 0
    tests: list[Cell] = field(default_factory=list)


@dataclass
class Master:
    """The author's notebook from which the students' notebook is made.

    Cells that are only for staff have been left out.
    """

    cells: list[Cell] = field(default_factory=list)  # those that students get something of
    settings: dict[str, Any] = field(default_factory=dict)  # Otter's
    questions: list[OtterQuestion] = field(default_factory=list)
    stray_tests: list[Cell] = field(default_factory=list)  # that lie in no question


def read_master(notebook: Any, path: Path) -> Master:
    """Read an author's notebook, and return the cells from which the students' notebook is made.

    Cells that hold model answers are labelled as such. Left out are tests, configuration,
    staff-only or ignored cells, and cells such as `# BEGIN QUESTION`.
    """
    cells = []
    for cell in _cells(notebook, path):
        cells += _split_at_fences(cell)
    is_otters = any(_is_config(cell) or _block_marker(cell) for cell in cells)
    master, blocks = Master(), _Blocks()
    for cell in cells:
        if is_otters and _IGNORED_BY_OTTER.match(cell.text):
            continue
        if _is_config(cell):
            master.settings |= _settings(cell, path.parent)
        elif marker := _block_marker(cell):
            blocks.cross(cell, marker[1].upper(), marker[2].upper())
            _note_question(cell, marker[1].upper(), marker[2].upper(), master)
        elif "TESTS" in blocks.open:
            if "QUESTION" in blocks.open:
                master.questions[-1].tests.append(cell)
            else:
                master.stray_tests.append(cell)
        elif cell.role.get("grade") or not cell.is_for_staff:
            master.cells.append(_with_its_role(cell, blocks, master.settings))
    for name, cell in blocks.open.items():
        raise GradeError(f"{cell.place}: this never ends. Add its `# END {name}` cell.")
    return master


def _note_question(cell: Cell, side: str, name: str, master: Master) -> None:
    """Record where one of Otter's questions begins or ends, if this cell marks that."""
    if name == "QUESTION" and side == "BEGIN":
        settings = settings_in(cell.text, cell.place)
        master.questions.append(OtterQuestion(cell, settings, len(master.cells)))
    elif name == "QUESTION":
        master.questions[-1].end = len(master.cells)


class _Blocks:
    """Tracks which blocks are open while a notebook in Otter-Grader's format is read from the top.

    A block runs from a cell such as `# BEGIN QUESTION` to the matching `# END QUESTION`.
    """

    def __init__(self) -> None:
        self.open: dict[str, Cell] = {}
        self.needs_prompt = True

    def cross(self, cell: Cell, side: str, name: str) -> None:
        """Record that a run of cells begins or ends at `cell`, such as `# BEGIN QUESTION`.

        `side` is "BEGIN" or "END", and `name` is the word after it, such as "QUESTION".
        """
        if side == "END":
            if self.open.pop(name, None) is None:
                raise GradeError(f"{cell.place}: a {name} block ends, but was never begun.")
            return
        if name in self.open:
            raise GradeError(f"{cell.place}: a {name} block begins inside another.")
        self.open[name] = cell
        if name == "QUESTION":
            self.needs_prompt = bool(settings_in(cell.text, cell.place).get("manual"))
        elif name == "PROMPT":
            self.needs_prompt = False


def _with_its_role(cell: Cell, blocks: _Blocks, settings: dict[str, Any]) -> Cell:
    """Return the cell, with `is_answer` set if it holds the author's model answer.

    Such cells are recognised by the conventions of the grading tools nbgrader and Otter.
    """
    for name in ("PROMPT", "SOLUTION"):
        if name in blocks.open:
            cell = replace(cell, block=name)
    if cell.role.get("solution") and "BEGIN SOLUTION" not in cell.text:
        return replace(cell, is_answer=True)
    if cell.kind == "code" or "SOLUTION" not in blocks.open:
        return cell
    is_included = "otter_include" in cell.metadata.get("tags", ())
    if is_included and not settings.get("strip_solutions_from_all_cells"):
        return cell
    needs_prompt, blocks.needs_prompt = blocks.needs_prompt, False
    return replace(cell, is_answer=True, needs_prompt=needs_prompt)


def _cells(notebook: Any, path: Path) -> Iterator[Cell]:
    """Yield each cell of the author's notebook, with its solution markers in the standard form.

    A course's own wording for a marker becomes, for example, `### BEGIN SOLUTION`.
    """
    own_markers = solution_markers.own_markers(path.parent)
    for cell in cells_of(notebook):
        text = solution_markers.in_usual_words(cell.source.replace("\r\n", "\n"), own_markers)
        place = f"{path}, cell {cell.number}"
        made = Cell(f"cell-{cell.number}", place, cell.kind, text, cell.metadata, cell.attachments)
        yield replace(made, number=cell.number, outputs=cell.outputs)


def _split_at_fences(cell: Cell) -> list[Cell]:
    """Split a Markdown cell into a raw cell for each ```otter block, and cells for the prose."""
    if cell.kind == "code" or "```otter" not in map(str.strip, cell.text.split("\n")):
        return [cell]
    pieces: list[tuple[str, list[str]]] = [("markdown", [])]
    for line in cell.text.split("\n"):
        is_fenced = pieces[-1][0] == "raw"
        if line.strip() == "```otter" and is_fenced:
            break
        if line.strip() == "```otter":
            pieces.append(("raw", []))
        elif line.strip() == "```" and is_fenced:
            pieces.append(("markdown", []))
        else:
            pieces[-1][1].append(line)
    if pieces[-1][0] == "raw":
        raise GradeError(f"{cell.place}: an `otter` fence is never closed.")
    # A tag cannot say which piece it was meant for.
    metadata = {name: value for name, value in cell.metadata.items() if name != "tags"}
    parts = []
    for number, (kind, lines) in enumerate(pieces, 1):
        text = "\n".join(lines).strip("\n")
        if text.strip():
            parts.append(
                replace(cell, id=f"{cell.id}-{number}", kind=kind, text=text, metadata=metadata)
            )
    return parts


def _block_marker(cell: Cell) -> re.Match[str] | None:
    """Match a line such as `# BEGIN QUESTION` or `# END QUESTION` at the start of a raw cell.

    Otter-Grader uses these lines to divide a notebook into blocks. Return None for any other cell.
    """
    marker = _BLOCK.match(cell.text) if cell.kind == "raw" else None
    if marker and "END SOLUTION" in cell.text[marker.end() :]:
        return None  # It is a region of nbgrader's, within one cell.
    return marker


def _is_config(cell: Cell) -> bool:
    """Say whether a cell is Otter's `# ASSIGNMENT CONFIG`."""
    marker = _CONFIG.match(cell.text)
    if marker is None:
        return False
    rest_of_line = cell.text[marker.end() :].partition("\n")[0]
    return cell.kind == "raw" or not rest_of_line.strip("# \t")


def _settings(cell: Cell, folder: Path) -> dict[str, Any]:
    """Read Otter's settings from a configuration cell, and from any file that it names."""
    settings = settings_in(cell.text, cell.place)
    if not settings.get("config_file"):
        return settings
    path = folder / str(settings["config_file"])
    if not path.is_file() and (folder / path.name).is_file():
        path = folder / path.name  # where `grade import` puts it
    shared = settings_in(read_text(path), str(path))
    if isinstance(shared.get("seed"), dict) and isinstance(settings.get("seed"), dict):
        settings["seed"] = shared["seed"] | settings["seed"]
    return shared | settings


def settings_in(text: str, place: str) -> dict[str, Any]:
    """Parse settings written for Otter-Grader as YAML. Return {} if they are not a mapping."""
    try:
        settings = yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise GradeError(f"{place}: Otter's settings here are not valid YAML.") from error
    return settings if isinstance(settings, dict) else {}
