"""What the commands share in writing to the terminal and to named files."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from grader.errors import GradeError


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def say(text: str = "") -> None:
    print(_one_line(text), flush=True)


def complain(message: str, status: int) -> int:
    print(f"grade: {_one_line(message)}", file=sys.stderr)
    return status


def check_output(path: Path | None, *suffixes: str) -> None:
    """A slip such as `--report ex2.py` must not cost anyone their work."""
    if path and path.is_file() and path.suffix.lower() not in suffixes:
        raise GradeError(f"{path} exists and is not a {suffixes[0]} file, so it is left alone.")


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[], None]]:
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import Progress

    # No refreshing thread: the jobs are forked while this is on screen.
    with Progress(console=Console(stderr=True), auto_refresh=False, transient=True) as bar:
        task, shown = bar.add_task(title, total=total), 0.0

        def advance() -> None:
            nonlocal shown
            bar.advance(task)
            if time.monotonic() - shown > 0.1:
                shown = time.monotonic()
                bar.refresh()

        yield advance
