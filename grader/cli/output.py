"""What the commands share in writing to the terminal and to named files."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from grader.errors import GradeError


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def say(text: str = "") -> None:
    print(_one_line(text), flush=True)


def say_list(heading: str, items: Sequence[str]) -> None:
    if items:
        say()
        say(f"{heading}:")
    for item in items:
        say(f"  {item}")


def complain(message: str, status: int) -> int:
    print(f"grade: {_one_line(message)}", file=sys.stderr)
    return status


def check_output(path: Path | None, *suffixes: str) -> None:
    """A slip such as `--report ex2.py` must not cost anyone their work."""
    if path and path.is_file() and path.suffix.lower() not in suffixes:
        raise GradeError(f"{path} exists and is not a {suffixes[0]} file, so it is left alone.")
    if path and (path.is_dir() or not os.access(path.parent, os.W_OK)):  # before any work is done
        raise GradeError(f"Cannot write {path}: it needs a file's name, in a folder that is yours.")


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


class Waiting:
    """Says which function is running, once grading has gone on long enough to seem stuck."""

    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._start = time.monotonic()
        self._next = 2 if self._is_terminal else 10  # seconds
        self._shown = ""

    def update(self, function: str) -> None:
        seconds = int(time.monotonic() - self._start)
        if seconds < self._next:
            return
        self._next = seconds + (1 if self._is_terminal else 10)
        text = f"Still working, on {_one_line(function)[:40]}: {seconds} s"
        self.close()
        self._shown = text if self._is_terminal else ""
        print(text, end="" if self._is_terminal else "\n", file=sys.stderr, flush=True)

    def close(self) -> None:
        """Rubs the line out. A later update writes it again."""
        if self._shown:
            print(f"\r{' ' * len(self._shown)}\r", end="", file=sys.stderr, flush=True)
            self._shown = ""
