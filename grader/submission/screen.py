"""Gets the running notebook as it is on the screen: from Colab, or from its file and its runs."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from grader.decoding import decode_code
from grader.errors import GradeError
from grader.submission import kernel
from grader.submission.files import read_limited
from grader.submission.kernel import History, Run
from grader.submission.text import cells_of, notebook_in

OUR_CELL = "# grade:"  # begins the first cell and the last cell of a released notebook
_COLAB_SECONDS = 30
_BINDS = re.compile(r"(?m)^(?:(?:def|class) +(\w+)|(\w+) *=(?!=))")

Notebook = dict[str, Any]


class Saved(NamedTuple):
    """A notebook's file, as it was last saved."""

    path: Path
    content: bytes
    notebook: Notebook
    time: float

    @property
    def ids(self) -> set[str]:
        """The ids of its cells. Notebooks in older formats have none."""
        return {cell.id for cell in cells_of(self.notebook) if cell.id}


def is_colab() -> bool:
    """Say whether this kernel is Google Colab's."""
    return "google.colab" in sys.modules


def from_colab() -> Notebook | None:
    """Ask the browser for the notebook. Return None off Colab, or if no notebook comes back."""
    if not is_colab():
        return None
    with suppress(Exception):  # This API is private, so it may change in any way.
        from google.colab._message import blocking_request

        notebook: Notebook = blocking_request("get_ipynb", timeout_sec=_COLAB_SECONDS)["ipynb"]
        cells_of(notebook)  # It raises unless this is a notebook.
        return notebook
    return None


def read_saved(path: Path) -> Saved | None:
    """Read a notebook's file, or return None if it is missing or damaged."""
    with suppress(GradeError, OSError):
        time, content = path.stat().st_mtime, read_limited(path)
        return Saved(path, content, notebook_in(path.name, decode_code(path.name, content)), time)
    return None


def hinted_file(history: History) -> Saved | None:
    """Return the file that the editor said this kernel was started for, if that is still there."""
    hint = kernel.notebook_hint()
    if hint is None:
        return None
    return read_saved(hint if hint.is_absolute() else history.folder / hint.name)


def saved_file(history: History) -> Saved | None:
    """Find the file of the running notebook, by the ids of the cells that have been run."""
    ids = {run.cell_id for run in history.runs if run.cell_id}
    if not ids:
        return None
    if (hinted := hinted_file(history)) and ids & hinted.ids:
        return hinted
    paths = {*history.folder.glob("*.ipynb"), *Path.cwd().glob("*.ipynb")}
    found = [saved for saved in map(read_saved, sorted(paths)) if saved and ids & saved.ids]
    # A copy of the notebook has the same ids, and is likely to be the older.
    return max(found, key=lambda saved: (len(ids & saved.ids), saved.time), default=None)


def latest_runs(saved: Saved, history: History) -> dict[str, Run] | None:
    """Return the latest run of each cell that is on the screen, by its id, the earliest first.

    Return None if some run cannot be traced to a cell, since it may hold work that is not saved.
    """
    by_source = {cell.source.strip(): cell.id for cell in cells_of(saved.notebook)}
    by_source |= {run.source.strip(): run.cell_id for run in history.runs if run.cell_id}
    ids, latest = saved.ids, dict[str, Run]()
    for run in history.runs:
        run.cell_id = run.cell_id or by_source.get(run.source.strip(), "")
        if not run.cell_id:
            return None
        latest.pop(run.cell_id, None)
        is_new = run.time > saved.time and run.cell_id not in history.deleted
        if run.cell_id in ids or is_new:  # Any other has been deleted.
            latest[run.cell_id] = run
    return latest


def with_runs(saved: Saved, history: History) -> Notebook | None:
    """Return the saved notebook with each cell as it was last run, and the new cells added.

    Return None if the runs cannot be matched to its cells.
    """
    latest = latest_runs(saved, history)
    if latest is None:
        return None
    cells, new = [dict(cell) for cell in saved.notebook["cells"]], dict(latest)
    for cell in cells:
        run = new.pop(str(cell.get("id")), None)
        if run and cell.get("cell_type") == "code":
            cell |= {"source": run.source, "execution_count": run.count}
    for run in new.values():
        cell = {"cell_type": "code", "id": run.cell_id, "metadata": {}, "outputs": []}
        cell |= {"source": run.source, "execution_count": run.count}
        cells.insert(_place_for(run, cells, latest, history), cell)
    return {**saved.notebook, "cells": cells}


def _place_for(new: Run, cells: list[Any], latest: dict[str, Run], history: History) -> int:
    """Guess where a cell that has never been saved lies among `cells`.

    It goes above the next cell that was run, which may need it. But it stays below any cell whose
    definitions it has replaced.
    """
    positions = {str(cell.get("id")): index for index, cell in enumerate(cells)}
    below, names = 0, set(_names_bound(new.source))
    for index, cell in enumerate(cells):
        run = latest.get(str(cell.get("id")))
        is_older = cell.get("cell_type") == "code" and (run is None or run.count < new.count)
        if is_older and names.intersection(_names_bound("".join(cell.get("source", "")))):
            below = index + 1
    for run in history.runs:
        is_later = run.count > new.count and not run.source.startswith(OUR_CELL)
        if is_later and run.cell_id in positions:
            return max(below, positions[run.cell_id])
    return len(cells)


def _names_bound(source: str) -> Iterator[str]:
    for function, variable in _BINDS.findall(source):
        yield function or variable
