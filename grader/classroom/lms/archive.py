"""Lists and reads the files in a folder or a zip, without unpacking anything onto the disk.

Zips are taken as they really come: with badly encoded names, damage or a password.
"""

import io
import os
import posixpath
import re
import stat
import struct
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path, PureWindowsPath

from grader.classroom.doubt import Notice, Notify
from grader.decoding import without_surrogates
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
_ENCRYPTED, _UTF8_NAMES = 0x1, 0x800  # flags of a zip's member
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)

_LeaveOut = Callable[[str, str], None]  # is told the path of a file that is left out, and why


@dataclass(frozen=True, slots=True)
class Entry:
    """One file in a folder or a zip. Its content is read only when it is asked for."""

    path: str
    size: int
    _read: Callable[[], bytes]

    def read(self, most_mb: int = MAX_FILE_MB) -> bytes:
        """Return the file's content. Raise GradeError if it is too large or damaged."""
        if self.size > most_mb << 20:
            raise GradeError(f"{self.path} is larger than the limit of {most_mb} MB.")
        try:
            return self._read()
        except _DAMAGE as error:
            raise GradeError(f"{self.path} cannot be read: {error}") from error

    def defined_names(self) -> set[str]:
        """Return the names of the functions and classes that the file seems to define.

        This is a quick search of the text. It is enough to tell whether two files are versions of
        the same code, or hold different functions.
        """
        if is_code(without_added_suffix(self.path)):
            with suppress(GradeError):
                found = re.findall(rb"(?:def|class) +(\w+) *[(:]", self.read())
                return {name.decode() for name in found}
        return set()

    def is_same_as(self, other: "Entry") -> bool:
        """Say whether two files have the same content. One that cannot be read matches nothing."""
        with suppress(GradeError):
            return self.size == other.size and self.read() == other.read()
        return False


def is_zip(path: str) -> bool:
    return path.lower().endswith(".zip")


def is_work(path: str) -> bool:
    """Say whether a file may hold a student's code: it is a script, a notebook or a zip."""
    return is_code(without_added_suffix(path)) or is_zip(path)


def entries(
    path: Path, notify: Notify, *, skip: Path | None = None, left_out: list[str] | None = None
) -> list[Entry]:
    """List the files in a folder or zip, sorted by path, apart from the folder `skip`.

    The path of anything that has to be left out, such as a link, is added to `left_out`.
    """

    def leave(name: str, why: str) -> None:
        notify(Notice("left_out", f"{name} {why}."))
        if left_out is not None:
            left_out.append(name)

    if not path.exists():
        raise GradeError(f"There is no file or folder {path}.")
    if path.is_dir():
        return _limited(_in_folder(path, notify, skip, leave), str(path))
    if not path.is_file():
        raise GradeError(f"{path} is neither a folder nor a zip.")
    return _limited(_in_zip(path, str(path), notify, leave), str(path))


def opened(entry: Entry, folder: str, notify: Notify) -> list[Entry]:
    """List the files inside a zip, with the paths that they would have if unpacked in `folder`."""
    inside = _in_zip(io.BytesIO(entry.read(MAX_MB_IN_MEMORY)), entry.path, notify)
    moved = (Entry(posixpath.join(folder, file.path), file.size, file._read) for file in inside)
    return _limited(moved, entry.path)


def contents(
    work: Mapping[str, Entry],
    on_unread: Callable[[str], None],
    *,
    notes: bool = False,
    on_large_data: Callable[[str], None] | None = None,
) -> dict[str, bytes]:
    """Read one student's files, opening their zips, and return the contents by name.

    `on_unread` is called with a message for each file that may hold code and was not read.
    `on_large_data` is called with a message for each data file that is too large. If `notes` is
    true, such a data file is replaced by a placeholder that gives its size.
    """
    on_large_data = on_large_data or on_unread
    files: dict[str, bytes] = {}
    bytes_left = MAX_MB_EACH << 20
    pending = [(name, entry, 0) for name, entry in work.items()]  # It grows as zips are opened.
    unopened = []
    for count, (path, entry, depth) in enumerate(pending, 1):
        # An LMS's prefix may have hidden a "..", as in alice_101_9001_...zip.
        name = "/".join(part if part.strip(".") else "_" for part in path.split("/"))
        if count > MAX_FILES:
            raise GradeError(f"It holds more than the limit of {MAX_FILES:,} files.")
        if _is_large_data(name, entry):
            on_large_data(
                f"{name} is not code and is over {MAX_DATA_FILE_MB} MB, so it was not read."
            )
            if notes:
                files[name + TOO_LARGE] = b"%d" % entry.size
            continue
        bytes_left -= entry.size
        if bytes_left < 0:
            raise GradeError(f"It holds more than the limit of {MAX_MB_EACH} MB.")
        if not is_zip(name):
            files[name] = entry.read()
            continue
        try:
            pending += _in_students_zip(name, entry, depth, on_unread)
        except GradeError as error:
            on_unread(str(error))
            unopened.append(error)
    if unopened and not any(map(is_work, files)):
        raise unopened[0]
    _report_unreadable_code(files, on_unread)
    return files


def _is_large_data(name: str, entry: Entry) -> bool:
    is_data = not (is_zip(name) or is_code(name) or is_code_saved_as_text(name))
    return is_data and entry.size > MAX_DATA_FILE_MB << 20


def _in_students_zip(
    name: str, entry: Entry, depth: int, on_unread: Callable[[str], None]
) -> list[tuple[str, Entry, int]]:
    """List (name, entry, depth) for each file in a student's zip.

    `depth` is the number of zips around this one. If there are too many, list nothing and call
    `on_unread` with a message.
    """
    if depth == MAX_NESTING:
        on_unread(f"{name} lies inside {MAX_NESTING} zips already, so it was not opened.")
        return []
    inside = _in_zip(io.BytesIO(entry.read()), name, lambda notice: on_unread(notice.text))
    return [(f"{name[:-4]}/{inner.path}", inner, depth + 1) for inner in inside]


def _report_unreadable_code(files: Mapping[str, bytes], on_unread: Callable[[str], None]) -> None:
    """Call `on_unread` with a message for each file that may hold code but cannot be graded.

    These are code saved as HTML or PDF, and archives other than zips.
    """
    for name in files:
        if not is_code_saved_as_text(name) and without_added_suffix(name) not in files:
            on_unread(f"{name} is a page that shows code, so it was not graded.")
    for name in files:
        if name.lower().removesuffix(TOO_LARGE.lower()).endswith(_OTHER_ARCHIVES):
            on_unread(f"{name} is an archive, but not a zip, so it was not opened.")


def _limited(listed: Iterator[Entry], label: str) -> list[Entry]:
    """Return the entries sorted by path.

    If there are too many, raise GradeError, using `label` as the name of their folder or zip.
    """
    found = list(islice(listed, MAX_ENTRIES + 1))
    if len(found) > MAX_ENTRIES:
        raise GradeError(f"{label} holds more than the limit of {MAX_ENTRIES:,} files.")
    return sorted(found, key=lambda entry: entry.path)


def _in_folder(root: Path, notify: Notify, skip: Path | None, leave: _LeaveOut) -> Iterator[Entry]:
    """Yield every ordinary file under `root`, except in the folder `skip`, following no links.

    `leave` is called with the path and the reason for each link or unreadable folder.
    """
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
            notify(Notice("empty_folder", f"{prefix} is empty."))


def _read_file(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _in_zip(
    file: Path | io.BytesIO, label: str, notify: Notify, leave: _LeaveOut | None = None
) -> Iterator[Entry]:
    """Yield the files in a zip that are safe to read.

    `label` names the zip in messages. `leave`, if given, is called with the path and the reason for
    each file that is left out.
    """
    leave = leave or (lambda name, why: notify(Notice("left_out", f"{name} {why}.")))
    archive = _open_zip(file, label)
    seen = set()
    for info in reversed(archive.infolist()):
        name = _tidy(_name_of(info))
        parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".")]
        if name.endswith(("/", "\\")) or not parts or any(map(is_clutter, parts)):
            continue
        is_usual = info.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if ".." in parts or PureWindowsPath(name).anchor:
            leave(name, "leads outside its folder, so it was left out")
        elif stat.S_ISLNK(info.external_attr >> 16):
            leave(name, "is a link, so it was not followed")
        elif not (is_usual or info.flag_bits & _ENCRYPTED):
            leave(name, "is compressed in an unusual way, so it was left out")
        elif name in seen:
            notify(Notice("twice_in_zip", f"{name} is in the zip twice; the later one counts."))
        else:
            seen.add(name)
            yield Entry("/".join(parts), info.file_size, partial(_read_member, archive, info))


def _tidy(name: str) -> str:
    """Return a file's name as valid Unicode, with its accents composed in the standard way."""
    return unicodedata.normalize("NFC", without_surrogates(name))


def _name_of(info: zipfile.ZipInfo) -> str:
    """Return the name of a zip's member, decoded as UTF-8 if it can be."""
    if not info.flag_bits & _UTF8_NAMES:  # macOS writes UTF-8 names without saying so.
        with suppress(UnicodeError):
            return info.filename.encode("cp437").decode()
    return info.filename


def _open_zip(file: Path | io.BytesIO, label: str) -> zipfile.ZipFile:
    """Open a zip. Raise GradeError if it is damaged or needs a password."""
    try:
        try:
            archive = zipfile.ZipFile(file)
        except UnicodeDecodeError:
            content = file.read_bytes() if isinstance(file, Path) else file.getvalue()
            archive = zipfile.ZipFile(io.BytesIO(_without_false_utf8_flags(content)))
    except (*_DAMAGE, struct.error) as error:
        raise GradeError(f"{label} is not a zip, or is damaged.") from error
    filled = [info for info in archive.infolist() if info.file_size]
    if filled and all(info.flag_bits & _ENCRYPTED for info in filled):
        raise GradeError(f"{label} is encrypted. It has to be unpacked with its password first.")
    return archive


def _without_false_utf8_flags(content: bytes) -> bytearray:
    """Return a copy of a zip in which no name claims falsely to be UTF-8.

    Python's zipfile refuses a whole archive over one such name.
    """
    repaired = bytearray(content)
    for listed in (found.start() for found in re.finditer(b"PK\x01\x02", content[:-42])):
        length, local = struct.unpack_from("<H12xI", content, listed + 28)
        name = content[listed + 46 : listed + 46 + length]
        is_member = content.startswith(b"PK\x03\x04", local) and content.startswith(
            name, local + 30
        )
        if is_member and name.decode(errors="ignore").encode() != name:
            for flags in (listed + 9, local + 7):
                repaired[flags] &= ~(_UTF8_NAMES >> 8)
    return repaired


def _read_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    if info.flag_bits & _ENCRYPTED:
        raise ValueError("it is encrypted, and needs a password.")
    with archive.open(info) as member:
        # A size is given, so that a lying header gains nothing.
        return member.read(info.file_size + 1)
