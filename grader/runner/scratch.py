"""The folder that one worker may write to."""

import os
import tempfile
import time
from contextlib import suppress

from grader.files import remove_tree
from grader.runner.worker.shortages import lacking

_BLOCK = 4096
_LONGEST_PATH = 1000


class Scratch:
    """A temporary folder for one worker, in which it may write up to `room` bytes.

    The `files` that are copied in for it do not count against that.
    """

    def __init__(self, root: str, room: int, files: dict[str, bytes]) -> None:
        self.path = tempfile.mkdtemp(dir=root)
        self._room = room
        for name, content in files.items():
            self._room += len(content) + (8 + name.count("/")) * _BLOCK
        self._measured = 0.0

    def mark_untouched(self) -> None:
        """Set the folder's modification time to zero, to detect later whether a file was added.

        Adding a file changes that time.
        """
        os.utime(self.path, ns=(0, 0))

    def is_touched(self) -> bool:
        """Say whether a file has been made in the folder since `mark_untouched`."""
        return bool(os.stat(self.path).st_mtime_ns)

    def is_due(self, seconds: float) -> bool:
        """Say whether it is time to measure the folder's size again.

        It is if a file has been made in the folder, or if more than `seconds` have passed since the
        last measurement.
        """
        return self.is_touched() or time.monotonic() > self._measured + seconds

    def is_on_a_full_disk(self) -> bool:
        """Say whether the disk lacks room for even one small file."""
        try:
            with tempfile.TemporaryFile(dir=os.path.dirname(self.path), buffering=0) as file:
                return file.write(bytes(_BLOCK)) < _BLOCK
        except OSError as error:
            if lacking(error) != "disk":
                raise
            return True

    def is_overfull(self) -> bool:
        """Say whether the folder's contents exceed its size limit.

        The answer is also True if a subfolder cannot be measured, being unreadable or nested too
        deeply.
        """
        self._measured = time.monotonic()
        room, folders = self._room, [self.path]
        while folders and room >= 0:
            with suppress(FileNotFoundError), os.scandir(folders.pop()) as entries:
                for entry in entries:
                    room -= entry.stat(follow_symlinks=False).st_size + _BLOCK
                    if not entry.is_dir(follow_symlinks=False):
                        continue
                    if len(entry.path) > _LONGEST_PATH or not os.access(entry, os.R_OK | os.X_OK):
                        return True
                    folders.append(entry.path)
        return room < 0

    def remove(self) -> None:
        """Delete the folder and everything in it."""
        remove_tree(self.path)
