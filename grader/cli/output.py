"""Prints the commands' messages and progress, and checks the paths that they are to write."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from grader.errors import GradeError
from grader.grading.report import direction


def _one_line(text: str) -> str:
    line = "".join(character if character.isprintable() else " " for character in text)
    return direction.for_a_terminal(line) if sys.stdout.isatty() else line


def say(text: str = "") -> None:
    """Print one line at once, with any control characters replaced by spaces."""
    print(_one_line(text), flush=True)


def say_list(heading: str, items: Sequence[str]) -> None:
    """Print a heading and its items, or nothing if there are no items."""
    if items:
        say()
        say(f"{heading}:")
    for item in items:
        say(f"  {item}")


def complain(message: str, status: int) -> int:
    """Print a message to stderr, and return `status` for the command to exit with."""
    print(f"grade: {_one_line(message)}", file=sys.stderr)
    return status


def open_in_browser(page: Path) -> None:
    """Open a page from another process, so that nothing a browser prints lands in our output."""
    opener = "import sys, webbrowser; sys.exit(not webbrowser.open(sys.argv[1]))"
    command = [sys.executable, "-I", "-c", opener, page.resolve().as_uri()]
    if subprocess.run(command, stdout=sys.stderr).returncode:
        complain(f"No browser was found. Open {page} yourself.", 0)


def check_output(path: Path | None, *suffixes: str) -> None:
    """Raise GradeError if `path` cannot be written, or if writing might destroy the wrong file.

    An existing file may be replaced only if its name ends in one of `suffixes`. A slip such as
    `--report ex2.py` must not overwrite anyone's work.
    """
    if path and path.is_file() and path.suffix.lower() not in suffixes:
        raise GradeError(f"{path} exists and is not a {suffixes[0]} file, so it is left alone.")
    if path and (path.is_dir() or not os.access(path.parent, os.W_OK)):  # before any work is done
        raise GradeError(f"Cannot write {path}: it needs a file's name, in a folder that is yours.")


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[], None]]:
    """Show a progress bar on a terminal, and yield the function that advances it by one."""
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
    """A line that names the running function, shown once grading is slow enough to seem stuck."""

    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._start = time.monotonic()
        self._next = 2 if self._is_terminal else 10  # seconds
        self._shown = ""

    def update(self, function: str) -> None:
        """Print the progress message "Still working, on FUNCTION: N s", if it is time to."""
        seconds = int(time.monotonic() - self._start)
        if seconds < self._next:
            return
        self._next = seconds + (1 if self._is_terminal else 10)
        text = f"Still working, on {_one_line(function)[:40]}: {seconds} s"
        self.close()
        self._shown = text if self._is_terminal else ""
        print(text, end="" if self._is_terminal else "\n", file=sys.stderr, flush=True)

    def close(self) -> None:
        """Erase the status line from the terminal. A later `update` prints it again."""
        if self._shown:
            print(f"\r{' ' * len(self._shown)}\r", end="", file=sys.stderr, flush=True)
            self._shown = ""
