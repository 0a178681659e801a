"""A folder or a zip, as a list of entries. Nothing is ever unpacked onto the disk."""

import io
import os
import posixpath
import re
import stat
import unicodedata
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path, PureWindowsPath

from grader.classroom.lms import zips
from grader.errors import GradeError
from grader.submission.files import (
    MAX_DATA_FILE_MB,
    MAX_FILE_MB,
    MAX_FILES,
    TOO_LARGE,
    is_clutter,
    is_code,
    is_code_saved_as_text,
    without_added_suffix,
)

MAX_ENTRIES = 200_000
MAX_MB_EACH = 200
MAX_MB_IN_MEMORY = 1000  # of a class's zip that lies within the input
MAX_NESTING = 2  # zips within a student's upload
_OTHER_ARCHIVES = (".rar", ".7z", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")

Notice = Callable[[str], None]
Leave = Callable[[str, str], None]  # is told the path of a file that is left out, and why


@dataclass(frozen=True, slots=True)
class Entry:
    path: str
    size: int
    _read: Callable[[], bytes]

    def read(self, most_mb: int = MAX_FILE_MB) -> bytes:
        if self.size > most_mb << 20:
            raise GradeError(f"{self.path} is larger than the limit of {most_mb} MB.")
        try:
            return self._read()
        except zips.DAMAGE as error:
            raise GradeError(f"{self.path} cannot be read: {error}") from error

    def defined_names(self) -> set[str]:
        """Its functions and classes, at a glance: enough to tell versions of a file from parts."""
        if is_code(without_added_suffix(self.path)):
            with suppress(GradeError):
                found = re.findall(rb"(?:def|class) +(\w+) *[(:]", self.read())
                return {name.decode() for name in found}
        return set()

    def is_same_as(self, other: "Entry") -> bool:
        with suppress(GradeError):
            return self.size == other.size and self.read() == other.read()
        return False


def is_zip(path: str) -> bool:
    return path.lower().endswith(".zip")


def is_work(path: str) -> bool:
    return is_code(without_added_suffix(path)) or is_zip(path)


def entries(
    path: Path, notice: Notice, *, skip: Path | None = None, left_out: list[str] | None = None
) -> list[Entry]:
    """List the files in a folder or zip. The path of any that cannot be is added to `left_out`."""

    def leave(name: str, why: str) -> None:
        notice(f"{name} {why}.")
        if left_out is not None:
            left_out.append(name)

    if not path.exists():
        raise GradeError(f"There is no file or folder {path}.")
    if path.is_dir():
        return _limited(_in_folder(path, notice, skip, leave), str(path))
    if not path.is_file():
        raise GradeError(f"{path} is neither a folder nor a zip.")
    return _limited(_in_zip(path, str(path), notice, leave), str(path))


def opened(entry: Entry, folder: str, notice: Notice) -> list[Entry]:
    """The entries of a zip, as if it had been unpacked there."""
    inside = _in_zip(io.BytesIO(entry.read(MAX_MB_IN_MEMORY)), entry.path, notice)
    moved = (Entry(posixpath.join(folder, one.path), one.size, one._read) for one in inside)
    return _limited(moved, entry.path)


def contents(
    work: Mapping[str, Entry], notice: Notice, *, notes: bool = False, bulky: Notice | None = None
) -> dict[str, bytes]:
    """Read one student's files, opening their zips.

    `notice` hears of each file that may hold code and was not read, and `bulky` of each data file
    that is too large. With `notes`, such a data file leaves a note in its place.
    """
    bulky = bulky or notice
    files: dict[str, bytes] = {}
    room, count = MAX_MB_EACH << 20, 0
    pending = [(name, entry, 0) for name, entry in work.items()]
    unopened = []
    for name, entry, depth in pending:
        # An LMS's prefix may have hidden a "..", as in alice_101_9001_...zip.
        name = "/".join(part if part.strip(".") else "_" for part in name.split("/"))
        if (count := count + 1) > MAX_FILES:
            raise GradeError(f"It holds more than the limit of {MAX_FILES:,} files.")
        is_data = not (is_zip(name) or is_code(name) or is_code_saved_as_text(name))
        if is_data and entry.size > MAX_DATA_FILE_MB << 20:
            bulky(f"{name} is not code and is over {MAX_DATA_FILE_MB} MB, so it was not read.")
            files |= {name + TOO_LARGE: b"%d" % entry.size} if notes else {}
            continue
        if (room := room - entry.size) < 0:
            raise GradeError(f"It holds more than the limit of {MAX_MB_EACH} MB.")
        if not is_zip(name):
            files[name] = entry.read()
        elif depth == MAX_NESTING:
            notice(f"{name} lies inside {MAX_NESTING} zips already, so it was not opened.")
        else:
            try:
                inside = list(_in_zip(io.BytesIO(entry.read()), name, notice))
            except GradeError as error:
                notice(str(error))
                unopened.append(error)
                continue
            pending += [(f"{name[:-4]}/{inner.path}", inner, depth + 1) for inner in inside]
    if unopened and not any(map(is_work, files)):
        raise unopened[0]
    _name_what_hides_code(files, notice)
    return files


def _name_what_hides_code(files: Mapping[str, bytes], notice: Notice) -> None:
    for name in _pages_of_code(files):
        notice(f"{name} is a page that shows code, so it was not graded.")
    for name in files:
        if name.lower().removesuffix(TOO_LARGE.lower()).endswith(_OTHER_ARCHIVES):
            notice(f"{name} is an archive, but not a zip, so it was not opened.")


def _pages_of_code(files: Mapping[str, bytes]) -> list[str]:
    """Those whose code is not there too."""
    others = [name for name in files if not is_code_saved_as_text(name)]
    return [name for name in others if without_added_suffix(name) not in files]


def _limited(listed: Iterator[Entry], label: str) -> list[Entry]:
    found = list(islice(listed, MAX_ENTRIES + 1))
    if len(found) > MAX_ENTRIES:
        raise GradeError(f"{label} holds more than the limit of {MAX_ENTRIES:,} files.")
    return sorted(found, key=lambda entry: entry.path)


def _in_folder(root: Path, notice: Notice, skip: Path | None, leave: Leave) -> Iterator[Entry]:
    skipped = str(skip.resolve()) if skip else None
    pending = [(str(root.resolve()), "")]
    while pending:
        folder, prefix = pending.pop()
        try:
            with os.scandir(folder) as scan:
                children = [child for child in scan if not is_clutter(child.name)]
        except OSError as error:
            leave(prefix or f"{root}/", f"cannot be read: {error.strerror}")
            continue
        for child in children:
            name = prefix + _tidy(child.name)
            if child.is_dir(follow_symlinks=False):
                if child.path != skipped:
                    pending.append((child.path, f"{name}/"))
            elif child.is_file(follow_symlinks=False):
                yield Entry(name, child.stat().st_size, partial(_read_file, child.path))
            else:
                leave(name, "is a link or a special file, so it was not followed")
        if prefix.count("/") == 1 and not children:
            notice(f"{prefix} is empty.")


def _read_file(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _in_zip(
    file: Path | io.BytesIO, label: str, notice: Notice, leave: Leave | None = None
) -> Iterator[Entry]:
    leave = leave or (lambda name, why: notice(f"{name} {why}."))
    archive = zips.open_zip(file, label)
    seen = set()
    for info in reversed(archive.infolist()):
        name = _tidy(zips.name_of(info))
        parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".")]
        if name.endswith(("/", "\\")) or not parts or any(map(is_clutter, parts)):
            continue
        is_usual = info.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if ".." in parts or PureWindowsPath(name).anchor:
            leave(name, "leads outside its folder, so it was left out")
        elif stat.S_ISLNK(info.external_attr >> 16):
            leave(name, "is a link, so it was not followed")
        elif not (is_usual or info.flag_bits & zips.ENCRYPTED):
            leave(name, "is compressed in an unusual way, so it was left out")
        elif name in seen:
            notice(f"{name} is in the zip twice; the later one counts.")
        else:
            seen.add(name)
            yield Entry("/".join(parts), info.file_size, partial(zips.read_member, archive, info))


def _tidy(name: str) -> str:
    return unicodedata.normalize("NFC", name.encode(errors="replace").decode())
