"""Packs a release into one zip, and unpacks it without trusting what it holds."""

import hashlib
import io
import re
import zipfile
import zlib
from collections.abc import Collection, Mapping
from typing import NamedTuple

import msgspec

from grader import stored
from grader.errors import GradeError
from grader.files import digest, is_a_device

VERSION = 1
MANIFEST = "release.json"
HEAD_BYTES = 256  # So much of the start of a zip holds its manifest's `contents`.
MAX_ZIP_MB = 200
MAX_UNPACKED_MB = 500
MAX_FILES = 10_000
_DAMAGE = (zipfile.BadZipFile, zlib.error, msgspec.DecodeError, EOFError, KeyError, ValueError)


class Manifest(msgspec.Struct, frozen=True):
    """Describes one release of an assignment, and lists its files."""

    version: int
    contents: str  # a digest of all the files, which tells whether a copy is up to date
    assignment: str
    release: str  # the id that reports show
    grader: str  # the version of numgrade that made it
    files: dict[str, str]  # each one's checksum, by its path


class Release(NamedTuple):
    """A release's manifest, and the content of each file that it lists."""

    manifest: Manifest
    files: dict[str, bytes]


def checksum(content: bytes) -> str:
    """Return the hash by which a manifest recognises a file's content."""
    return hashlib.sha256(content).hexdigest()[:32]


def described(assignment: str, release: str, grader: str, files: dict[str, bytes]) -> Release:
    """Make a release of these files. `release` is its id, and `grader` is numgrade's version."""
    checksums = {path: checksum(content) for path, content in files.items()}
    contents = digest({**files, "": f"{release} {grader}".encode()})
    return Release(Manifest(VERSION, contents, assignment, release, grader, checksums), files)


def zipped(
    files: Mapping[str, bytes], *, executable: Collection[str] = (), plain: Collection[str] = ()
) -> bytes:
    """Return a zip that is the same whenever its files are. The `plain` ones are not compressed."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            info = zipfile.ZipInfo(name)
            info.external_attr = (0o100755 if name in executable else 0o100644) << 16
            method = zipfile.ZIP_STORED if name in plain else zipfile.ZIP_DEFLATED
            archive.writestr(info, content, method)
    return buffer.getvalue()


def pack(release: Release) -> bytes:
    """Return a release's zip. Raise GradeError if students could not fetch it.

    The manifest comes first and is not compressed, so that the first few bytes tell which release
    a hosted zip is. That needs no second file, and no help from the server.
    """
    files = {MANIFEST: msgspec.json.encode(release.manifest), **release.files}
    content, origin = zipped(files, plain=[MANIFEST]), f"{release.manifest.assignment}.zip"
    if len(content) > MAX_ZIP_MB << 20:
        raise GradeError(f"{origin} would be larger than the limit of {MAX_ZIP_MB} MB.")
    unpack(content, origin)
    return content


def unpack(content: bytes, origin: str) -> Release:
    """Read a release from its zip, or raise GradeError. `origin` names it in messages."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _refuse_if_too_large(archive.infolist(), origin)
            manifest = stored.from_json(_read(archive, MANIFEST), Manifest, VERSION, origin)
            refuse_unsafe_paths(manifest, origin)
            files = {path: _read(archive, path) for path in manifest.files}
    except (*_DAMAGE, RuntimeError) as error:  # The last is for a zip with a password.
        raise GradeError(f"{origin} is damaged, or is not a zip from `grade release`.") from error
    return verified(Release(manifest, files), origin)


def verified(release: Release, origin: str) -> Release:
    """Return the release if each file is as its manifest says, and otherwise raise GradeError."""
    for path, content in release.files.items():
        if checksum(content) != release.manifest.files[path]:
            raise GradeError(f"{origin} is damaged: {path} is not as it was released.")
    if f"assignments/{release.manifest.assignment}/checks.py" not in release.files:
        raise GradeError(f"{origin} is damaged: it has no checks.")
    return release


def refuse_unsafe_paths(manifest: Manifest, origin: str) -> None:
    """Raise GradeError if a file of a release could land outside the student's folder."""
    for path in (manifest.assignment, *manifest.files):
        for part in path.split("/"):
            if not part or re.search(r"^\.|[\\:\x00-\x1f]", part) or is_a_device(part):
                raise GradeError(f"{origin} has a file whose name is not safe to write: {path!r}.")


def _refuse_if_too_large(entries: list[zipfile.ZipInfo], origin: str) -> None:
    if len(entries) > MAX_FILES:
        raise GradeError(f"{origin} holds more than the limit of {MAX_FILES:,} files.")
    if sum(entry.file_size for entry in entries) > MAX_UNPACKED_MB << 20:
        raise GradeError(f"{origin} unpacks to more than the limit of {MAX_UNPACKED_MB} MB.")


def _read(archive: zipfile.ZipFile, path: str) -> bytes:
    """Unpack one file, and no more of it than the size that the zip declares."""
    entry = archive.getinfo(path)
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile  # Python puts no bound on what the other methods unpack.
    with archive.open(entry) as file:
        return file.read(entry.file_size)
