"""Records which cell each run in this Jupyter kernel came from, which `In` does not say."""

import os
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Run:
    """One run of a notebook's cell."""

    count: int  # as in `In [7]`
    source: str
    cell_id: str = ""  # empty if the editor sent none, or if it ran before the grader was imported
    time: float = 0
    was_interrupted: bool = False


@dataclass
class History:
    """Every run in a kernel, in order, and the cells that the editor says were deleted."""

    folder: Path  # where the kernel was when the grader was imported
    runs: list[Run] = field(default_factory=list)
    deleted: set[str] = field(default_factory=set)


_history: History | None = None


def shell() -> Any:
    """Return the IPython shell in which this process runs, or None if there is none."""
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def history() -> History | None:
    """Return this kernel's history, or None outside IPython. The first call starts the record."""
    global _history
    if _history is None and (running := shell()):
        _history = History(Path.cwd(), _runs_so_far(running))
        running.events.register("pre_run_cell", _before_run)
        running.events.register("post_run_cell", _after_run)
    return _history


def notebook_hint() -> Path | None:
    """Return the notebook's path as Jupyter or VS Code gave it. It may have been renamed since."""
    names = shell().user_ns
    hint = names.get("__vsc_ipynb_file__") or names.get("__session__")
    hint = hint or os.environ.get("JPY_SESSION_NAME")
    return Path(hint) if isinstance(hint, str) and hint.endswith(".ipynb") else None


def _runs_so_far(running: Any) -> list[Run]:
    """List the runs that IPython remembers. The last is the one that is importing the grader."""
    sources = running.history_manager.input_hist_raw
    runs = [Run(count, source) for count, source in enumerate(sources) if count]
    if runs:
        runs[-1].cell_id, runs[-1].time = str(_request_metadata().get("cellId") or ""), time.time()
    return runs


def _request_metadata() -> dict[str, Any]:
    """Return what the editor sent with the cell that is running."""
    with suppress(AttributeError, KeyError, TypeError):
        return dict(shell().kernel.get_parent()["metadata"])
    return {}


def _before_run(info: Any) -> None:
    if _history is None or not info.store_history:
        return
    metadata = _request_metadata()
    cell_id = str(metadata.get("cellId") or "")
    count = len(shell().history_manager.input_hist_raw)
    _history.runs.append(Run(count, info.raw_cell, cell_id, time.time()))
    _history.deleted.update(map(str, metadata.get("deletedCells") or ()))
    _history.deleted.discard(cell_id)


def _after_run(result: Any) -> None:
    if _history and _history.runs and result:
        # An interrupt that falls between two statements is an `error_before_exec`.
        for error in result.error_in_exec, result.error_before_exec:
            _history.runs[-1].was_interrupted |= isinstance(error, KeyboardInterrupt)
