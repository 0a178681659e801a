"""Reads and sets what a test and a student's code would share if they ran in one process."""

import os
import random
import sys
from array import array
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

_MOST_FILES = 2000
_MOST_FILE_MB = 32
Stamps = dict[str, tuple[int, int]]  # each file's time and size, by its path in the folder


def generators() -> dict[str, Any]:
    """Return the states of the global random generators, by library."""
    numpy: Any = np.random.get_state()
    version, words, gauss = random.getstate()
    states = {
        "numpy": [numpy[1].tobytes(), *numpy[2:]],
        "random": [version, array("I", words).tobytes(), gauss],
    }
    if torch := sys.modules.get("torch"):
        states["torch"] = [torch.get_rng_state().numpy().tobytes()]
    return states


def set_generators(states: dict[str, Any]) -> None:
    """Put the global random generators in some of the states that `generators` returned."""
    if state := states.get("numpy"):
        words, at, has_gauss, gauss = state
        np.random.set_state(("MT19937", np.frombuffer(words, np.uint32), at, has_gauss, gauss))
    if state := states.get("random"):
        random.setstate((state[0], tuple(array("I", state[1])), state[2]))
    if (state := states.get("torch")) and (torch := sys.modules.get("torch")):
        torch.set_rng_state(torch.frombuffer(bytearray(state[0]), dtype=torch.uint8))


def differing(now: dict[str, Any], then: dict[str, Any]) -> dict[str, Any]:
    """Return the items of `now` that are not in `then`, or have another value there."""
    return {name: value for name, value in now.items() if then.get(name) != value}


def stamps(folder: str) -> Stamps:
    """Return the time and size of each file in a folder, apart from hidden ones."""
    found: Stamps = {}
    folders = [""]
    for inner in folders:
        with suppress(OSError), os.scandir(os.path.join(folder, inner)) as entries:
            for entry in entries:
                if entry.name.startswith((".", "__pycache__")) or len(found) > _MOST_FILES:
                    continue
                if entry.is_dir():
                    folders.append(f"{inner}{entry.name}/")
                else:
                    status = entry.stat()
                    found[inner + entry.name] = status.st_mtime_ns, status.st_size
    return found


def read_files(folder: str, paths: Iterable[str]) -> dict[str, bytes]:
    """Return the contents of those of these files that can be read, and are not too large."""
    files = {}
    for path in paths:
        with suppress(OSError):
            if Path(folder, path).stat().st_size <= _MOST_FILE_MB << 20:
                files[path] = Path(folder, path).read_bytes()
    return files


def write_files(folder: str, files: dict[str, bytes]) -> None:
    """Write files into a folder, leaving out any whose path leads elsewhere."""
    for path, content in files.items():
        target = Path(folder, path).resolve()
        if target.is_relative_to(Path(folder).resolve()):
            with suppress(OSError):
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(content)
