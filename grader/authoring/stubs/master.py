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
_IGNORED_BY_OTTER = re.compile(r"(?i)#[^\S\n]*IGNORE")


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


@dataclass
class Master:
    """The author's notebook from which the students' notebook is made.

    Cells that are only for staff have been left out.
    """

    cells: list[Cell] = field(default_factory=list)  # those that students get something of
    settings: dict[str, Any] = field(default_factory=dict)  # Otter's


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
        if solution_markers.is_staff_cell(cell.text, is_code=cell.kind == "code"):
            continue
        if is_otters and _IGNORED_BY_OTTER.match(cell.text):
            continue
        if _is_config(cell):
            master.settings |= _settings(cell, path.parent)
        elif marker := _block_marker(cell):
            blocks.cross(cell, marker[1].upper(), marker[2].upper())
        elif "TESTS" not in blocks.open:
            master.cells.append(_with_its_role(cell, blocks, master.settings))
    for name, cell in blocks.open.items():
        raise GradeError(f"{cell.place}: this never ends. Add its `# END {name}` cell.")
    return master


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
            self.needs_prompt = bool(_yaml(cell.text, cell.place).get("manual"))
        elif name == "PROMPT":
            self.needs_prompt = False


def _with_its_role(cell: Cell, blocks: _Blocks, settings: dict[str, Any]) -> Cell:
    """Return the cell, with `is_answer` set if it holds the author's model answer.

    Such cells are recognised by the conventions of the grading tools nbgrader and Otter.
    """
    if cell.metadata.get("nbgrader", {}).get("solution") and "BEGIN SOLUTION" not in cell.text:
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
        yield Cell(f"cell-{cell.number}", place, cell.kind, text, cell.metadata, cell.attachments)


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
    settings = _yaml(cell.text, cell.place)
    if not settings.get("config_file"):
        return settings
    path = folder / str(settings["config_file"])
    shared = _yaml(read_text(path), str(path))
    if isinstance(shared.get("seed"), dict) and isinstance(settings.get("seed"), dict):
        settings["seed"] = shared["seed"] | settings["seed"]
    return shared | settings


def _yaml(text: str, place: str) -> dict[str, Any]:
    """Parse settings written for Otter-Grader as YAML. Return {} if they are not a mapping."""
    try:
        settings = yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise GradeError(f"{place}: Otter's settings here are not valid YAML.") from error
    return settings if isinstance(settings, dict) else {}
