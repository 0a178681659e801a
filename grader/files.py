"""Where bundled files are, and how files are written without losing anything."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from grader.errors import GradeError

PACKAGE = Path(__file__).resolve().parent
# A wheel holds assignments/ and templates/ inside the package; a checkout, beside it.
BUNDLED = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent


@contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is whole."""
    if path.is_dir() or (path.exists() and not path.is_file()):
        raise GradeError(f"Cannot write {path}: it is not an ordinary file.")
    partial = path.with_name(f".{path.name}.partial")
    mode = 0o600 if private else 0o666
    try:
        with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
        os.replace(partial, path)
    except BaseException as error:
        with suppress(OSError):
            partial.unlink()
        if isinstance(error, OSError):
            raise GradeError(f"Cannot write {path}: {error.strerror}.") from error
        raise


def write(path: Path, content: bytes | str, *, private: bool = False) -> None:
    with replacing(path, private=private) as file:
        file.write(content.encode(errors="replace") if isinstance(content, str) else content)


def write_new(folder: Path, files: Mapping[str, bytes | str]) -> list[str]:
    """Write those files that are not there yet, and return their names."""
    missing = [name for name in files if not os.path.lexists(folder / name)]
    for name in missing:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write(folder / name, files[name])
    return missing
