"""Finds the bundled files, takes digests, and writes and removes files safely."""

import hashlib
import os
import re
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from grader.errors import GradeError

PACKAGE = Path(__file__).resolve().parent
# A wheel holds assignments/ and templates/ inside the package; a checkout, beside it.
BUNDLED = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent


def digest(files: Mapping[str, bytes]) -> str:
    """Return a short hash of these names and contents, whatever their order."""
    combined = hashlib.sha256()
    for name, content in sorted(files.items()):
        combined.update(f"{name!a} {len(content)} ".encode())
        combined.update(content)
    return combined.hexdigest()[:32]


def own_code() -> dict[str, bytes]:
    """Return the contents of the grader's source files and templates, by their paths in a wheel."""
    code = {path.relative_to(PACKAGE): path for path in PACKAGE.rglob("*.py")}
    code |= {path.relative_to(BUNDLED): path for path in (BUNDLED / "templates").glob("*.*")}
    return {
        f"grader/{name.as_posix()}": path.read_bytes()
        for name, path in code.items()
        if name.parts[0] != "assignments"
    }


@contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """Open a temporary file for writing, and move it to `path` once it has been written in full.

    A `private` file can be read only by its owner.
    """
    if path.is_dir() or (path.exists() and not path.is_file()):
        raise GradeError(f"Cannot write {path}: it is not an ordinary file.")
    partial = path.with_name(f".{path.name}.partial")
    mode = 0o600 if private else 0o666
    try:
        with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
        _replace_file(partial, path)
    except BaseException as error:
        with suppress(OSError):
            partial.unlink()
        if isinstance(error, OSError):
            raise GradeError(f"Cannot write {path}: {error.strerror}.") from error
        raise


def _replace_file(source: Path, target: Path) -> None:
    if sys.platform != "win32":
        return os.replace(source, target)
    for _ in range(20):  # A virus scanner or an indexer lets go in a moment.
        with suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(0.05)
    raise GradeError(
        f"Cannot write {target}: it is open in another program, or is read-only. Close it, and "
        "run this again."
    )


def refuse_if_locked(path: Path) -> None:
    """Raise GradeError if Windows would not let a file be replaced, as when Excel has it open."""
    if sys.platform == "win32":
        _replace_file(path, path)


def is_litter(path: str) -> bool:
    """Say whether a path is a backup, cache or hidden file, which may contain an old solution."""
    return bool(re.search(r"(^|/)(\.|__pycache__/)|(\.py[co]|\.bak|\.orig|~|#)$", path))


def is_a_device(name: str) -> bool:
    """Say whether a file name is reserved on Windows for a device, as NUL and con.txt are."""
    return bool(re.fullmatch(r"(?is)(con|prn|aux|nul|com\d|lpt\d)(\..*)?", name))


def write(path: Path, content: bytes | str, *, private: bool = False) -> None:
    """Write a file atomically, with text as UTF-8. Only its owner can read a `private` file."""
    with replacing(path, private=private) as file:
        file.write(content.encode(errors="replace") if isinstance(content, str) else content)


def write_new(folder: Path, files: Mapping[str, bytes | str]) -> list[str]:
    """Write each of `files` that does not yet exist in `folder`, and return the names written."""
    missing = [name for name in files if not os.path.lexists(folder / name)]
    for name in missing:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write(folder / name, files[name])
    return missing


def remove_tree(root: str) -> None:
    """Delete a folder, even one nested too deeply for shutil. Skip whatever cannot be deleted."""
    with suppress(OSError):
        return os.rmdir(root)
    pending, moved = [root], 0
    while pending:
        folder = pending.pop()
        with suppress(OSError):
            os.chmod(folder, 0o700)
            for entry in list(os.scandir(folder)):
                if not entry.is_dir(follow_symlinks=False):
                    os.unlink(entry.path)
                elif folder == root:
                    pending.append(entry.path)
                else:  # Move it up, so that no path grows long.
                    moved += 1
                    os.chmod(entry.path, 0o700)
                    pending.append(os.path.join(root, f".removing-{os.getpid()}-{moved}"))
                    os.rename(entry.path, pending[-1])
            os.rmdir(folder)
    with suppress(OSError):
        os.rmdir(root)
    return None
