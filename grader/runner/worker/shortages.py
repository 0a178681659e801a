"""Notices errors that look like a lack of some resource, and tests whether there is one.

Student code can cause such an error by itself, or fake one. So it is only a reason for the
runner to ask a fresh worker, in which no student code has run, to `try_to_use` that resource.
"""

import errno
import math
import os
import re
import threading
from contextlib import ExitStack

import numpy as np

from grader.runner.protocol import MEGABYTE, MOST_OPEN_FILES, MOST_THREADS, Limits, Resource

_BY_NUMBER: dict[int | None, Resource] = {
    errno.ENOSPC: "disk",
    errno.EDQUOT: "disk",
    errno.EFBIG: "disk",
    errno.EROFS: "disk",
    errno.EIO: "disk",
    errno.ENOMEM: "memory",
    errno.EMFILE: "descriptors",
    errno.ENFILE: "descriptors",
    errno.EAGAIN: "threads",
}
# Compiled libraries often give only words.
_BY_WORDS: dict[Resource, re.Pattern[str]] = {
    "disk": re.compile(
        r"No space left|quota exceeded|disk is full|disk I/O error|requested and \d+ written"
    ),
    "memory": re.compile(r"(?:not|n't|to) allocate|bad_alloc|failed to map segment|out of memory"),
    "descriptors": re.compile(r"Too many open files"),
    "threads": re.compile(r"can't start new thread"),
}
_OWN_FILES = 16  # descriptors that a worker may need for itself

_noticed: set[Resource] = set()
_memory_limit = math.inf


def begin(limits: Limits) -> None:
    """Store the worker's memory limit, for deciding later who is to blame if memory runs out.

    A request for more than the limit is the student's fault, and not the machine's.
    """
    global _memory_limit
    _memory_limit = limits.memory_mb * MEGABYTE


def notice(error: BaseException, message: str) -> None:
    """If this error suggests that a resource such as memory ran out, record which resource."""
    if resource := lacking(error, message):
        _noticed.add(resource)


def take_noticed() -> list[Resource]:
    """Return and clear the list of resources, such as memory, that seem to have run short."""
    noticed = sorted(_noticed)
    _noticed.clear()
    return noticed


def lacking(error: BaseException, message: str = "") -> Resource | None:
    """Return the resource, such as memory, whose shortage would explain this error, or None."""
    if isinstance(error, MemoryError):
        # NumPy says how much was asked for. More than the limit would fail on any machine.
        asked = getattr(error, "_total_size", 0)
        return None if isinstance(asked, int) and asked > _memory_limit else "memory"
    if isinstance(error, OSError) and isinstance(error.errno, int) and error.errno in _BY_NUMBER:
        return _BY_NUMBER[error.errno]
    for resource, words in _BY_WORDS.items():
        if words.search(message):
            return resource
    return None


def try_to_use(resource: Resource, limits: Limits) -> bool:
    """Try to use the full allowance of a resource, such as memory, and say whether it worked."""
    try:
        if resource == "disk":
            _write_a_file(limits.scratch_mb)
        elif resource == "memory":
            np.empty(int(0.9 * limits.memory_mb * MEGABYTE), np.uint8)  # reserved, never touched
        elif resource == "descriptors":
            _open_files(MOST_OPEN_FILES - _OWN_FILES)
        else:
            _start_threads(MOST_THREADS)
    except (OSError, MemoryError, RuntimeError):
        return False
    return True


def _write_a_file(megabytes: int) -> None:
    block = os.urandom(MEGABYTE)  # A file system may compress zeros to nothing.
    with open("trial", "wb") as file:
        for _ in range(megabytes):
            file.write(block)


def _open_files(count: int) -> None:
    with ExitStack() as files:
        for _ in range(count):
            files.enter_context(open(os.devnull, "rb"))


def _start_threads(count: int) -> None:
    threading.stack_size(128 << 10)  # Or their stacks would meet the worker's own memory limit.
    done = threading.Event()
    try:
        for _ in range(count):
            threading.Thread(target=done.wait, daemon=True).start()
    finally:
        done.set()
