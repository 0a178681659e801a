"""Remembers where a course's releases are hosted, and writes the files that go there."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

import msgspec

from grader import stored
from grader.checks.assignment import Assignment
from grader.errors import GradeError
from grader.files import PACKAGE, write
from grader.grading.releases import download, folder
from grader.grading.releases.archive import checksum

VERSION = 1
HOST_FILE = "host.json"  # in the course's folder
TO_UPLOAD = "to-upload"  # where the files are written if the host is not a folder
_WRITTEN = ".released.json"  # among the hosted files

Stored = TypeVar("Stored")


class Host(msgspec.Struct, frozen=True):
    """The HTTPS address, or the absolute path, of the folder from which students fetch."""

    version: int
    address: str

    @property
    def is_folder(self) -> bool:
        """Whether a release can write there itself."""
        return not download.is_url(self.address)

    def address_of(self, file: str) -> str:
        """Return the address at which students find a hosted file."""
        if self.is_folder:
            return os.path.join(self.address, file)
        return f"{self.address}/{quote(file)}"


class _Written(msgspec.Struct, frozen=True):
    """The checksum of each hosted file that a release wrote, and so may replace."""

    version: int
    files: dict[str, str]


def host_at(address: str) -> Host:
    """Make a host from what an instructor typed, or raise GradeError if it will not do."""
    if not address.strip():
        raise GradeError(f"--host needs an address or a path. To have none, delete {HOST_FILE}.")
    if not download.is_url(address):
        return Host(VERSION, os.path.abspath(os.path.expanduser(address)))
    download.refuse_unless_secure(address)
    if "?" in address or "#" in address or "@" in address.split("/")[2]:
        raise GradeError(
            "--host needs the plain address of a folder, such as https://example.edu/cs101, with "
            "no ?, # or password in it."
        )
    return Host(VERSION, quote(address.rstrip("/"), safe="%/:@[]+=,"))


def course_of(assignment: Assignment, here: Path) -> Path:
    """Return the folder that records an assignment's host. For a bundled one, that is `here`."""
    course = assignment.folder.parent.parent
    return here if course == PACKAGE else course


def recorded(course: Path) -> Host | None:
    """Return the host that is recorded in the course's folder, if any."""
    host = _read(course / HOST_FILE, Host)
    return host_at(host.address) if host else None


def record(course: Path, host: Host) -> None:
    """Record the host, for all of the course's later releases."""
    write(course / HOST_FILE, msgspec.json.format(msgspec.json.encode(host)) + b"\n")


def changes_for(target: Path, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return what to write in `target` so that it holds `files`, and a record of them.

    Raise GradeError if that would replace a file which is not as some release wrote it.
    """
    earlier = _read(target / _WRITTEN, _Written)
    before = earlier.files if earlier else {}
    changes, kept = folder.plan(target, files, before)
    for name in kept:
        raise GradeError(f"{target / name} is not as a release wrote it. Move it away first.")
    written = _Written(VERSION, before | {name: checksum(files[name]) for name in files})
    return {**changes, _WRITTEN: msgspec.json.encode(written)}


def _read(path: Path, kind: type[Stored]) -> Stored | None:
    if not path.exists():
        return None
    try:
        return stored.from_json(path.read_bytes(), kind, VERSION, path)
    except msgspec.DecodeError as error:
        raise GradeError(f"{path} is damaged ({error}). Mend it, or delete it.") from error
