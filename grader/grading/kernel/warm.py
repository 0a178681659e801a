"""Keeps one launcher, and each assignment's grader, for as long as a Jupyter kernel lives.

Nothing outlives the kernel. If it is killed, its socket closes, and the host then ends itself.
"""

import atexit
import os
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from grader.grading.startup import Tell, load_grader, look_for_update
from grader.runner.launcher import Launcher

if TYPE_CHECKING:
    from grader.grading.grader import Grader

_Stamps = list[tuple[Path, int, int]]


class WarmGraders:
    """Hands out graders that share one launcher, and loads one again when its files change."""

    def __init__(self) -> None:
        self._open = ExitStack()
        self._launcher: Launcher | None = None
        self._import_path: list[str] = []
        self._process = os.getpid()
        self._graders: dict[Path, tuple[_Stamps, Grader]] = {}
        atexit.register(self._close)

    def grader(self, name: str, here: Path, tell: Tell) -> "Grader":
        """Return a grader for the latest release of an assignment, searching from `here`."""
        launcher = self._running_launcher()
        from grader.checks import course_code

        folder = look_for_update(name, here, tell)
        if folder is None:
            return load_grader(name, here, launcher)  # This raises the error that explains why.
        stamps = _stamps(folder)
        if folder not in self._graders or self._graders[folder][0] != stamps:
            course_code.forget(folder.parent)
            self._graders[folder] = stamps, load_grader(name, here, launcher)
        return self._graders[folder][1]

    def _running_launcher(self) -> Launcher:
        # A host keeps the import path that it was started with, and a notebook may add to its own.
        if self._launcher is None or self._import_path != sys.path:
            self._close()
            self._launcher = self._open.enter_context(Launcher())
            self._import_path = list(sys.path)
        return self._launcher

    def _close(self) -> None:
        if os.getpid() == self._process:  # A forked copy of the kernel must leave the host alone.
            self._open.close()
        self._graders.clear()


def _stamps(folder: Path) -> _Stamps:
    """List the path, modification time and size of each file that an assignment is loaded from."""
    root, stamps = folder.parent, []
    for path in sorted([*folder.rglob("*"), *(root / "shared").rglob("*"), *root.glob("*.py")]):
        with suppress(OSError):
            status = path.stat()
            stamps.append((path, status.st_mtime_ns, status.st_size))
    return stamps
