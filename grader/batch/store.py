"""The results folder. Whatever stops a run, what is in it stays whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from grader.batch.instructions import TEMPLATES
from grader.errors import GradeError
from grader.files import digest, refuse_if_held, write, write_new
from grader.lms.archive import Notice
from grader.stored import Stored, from_json

VERSION = 1


class Manifest(msgspec.Struct):
    version: int
    assignment: str
    seed: str | None = None  # of the private key, if it was built here
    reference: str | None = None  # a digest of the last one that was seen to pass that key
    tables: dict[str, str] = {}  # a digest of each as it was written, by file name
    checks: str | None = None  # a digest of the last that were seen to agree with that key


class Store:
    def __init__(self, folder: Path, assignment: str) -> None:
        self.folder = folder
        self.key_path = folder / "private" / f"{assignment}.private.key"
        self._manifest_path = folder / "private" / "batch.json"
        self.manifest = Manifest(VERSION, assignment)

    @contextmanager
    def opened(self) -> Iterator[None]:
        ours = self._manifest_path.exists()
        for name in ("grades.csv", "index.html", "students", "feedback.zip"):
            if not ours and (self.folder / name).exists():
                raise GradeError(
                    f"{self.folder} has a {name} that no batch wrote. Choose another --out."
                )
        for pattern in ("grades.csv", "similar.csv", "upload-*", "feedback.zip"):
            for path in self.folder.glob(pattern):
                refuse_if_held(path)  # now, and not once the whole class has been graded
        self.folder.mkdir(parents=True, exist_ok=True)
        self._manifest_path.parent.mkdir(mode=0o700, exist_ok=True)
        with locked(self.folder):
            if not self._manifest_path.exists():
                self.save_manifest()
            found = manifest_of(self.folder)
            if found.assignment != self.manifest.assignment:
                raise GradeError(
                    f"{self.folder} holds results for {found.assignment}. Choose another --out."
                )
            self.manifest = found
            write_new(self.folder, TEMPLATES)
            yield

    def save_manifest(self) -> None:
        write(self._manifest_path, msgspec.json.encode(self.manifest), private=True)

    def write_table(self, name: str, content: bytes, notice: Notice) -> Path:
        """People edit marks where they see them, so a table that was edited is set aside."""
        path = self.folder / name
        found = path.read_bytes() if path.is_file() else content
        if found != content and (state := digest({"": found})) != self.manifest.tables.get(name):
            copy = path.with_name(f"edited-{state[:8]}-{name}")
            write(copy, found)
            advice = " To change a mark for good, use overrides.csv." * (name != "similar.csv")
            notice(f"{name} had been edited, and that version is now {copy.name}.{advice}")
        write(path, content)
        self.manifest.tables[name] = digest({"": content})
        self.save_manifest()
        return path


def manifest_of(folder: Path) -> Manifest:
    if not (found := read_versioned(folder / "private" / "batch.json", Manifest, VERSION)):
        raise GradeError(f"{folder} holds no results. Give the --out folder of a `grade batch`.")
    return found


def read_versioned(path: Path, kind: type[Stored], version: int) -> Stored | None:
    if not path.is_file():
        return None
    try:
        return from_json(path.read_bytes(), kind, version, path)
    except msgspec.DecodeError as error:
        raise GradeError(f"{path} is damaged.") from error


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    lock = FileLock(folder / "private" / "lock")
    try:
        lock.acquire(timeout=0.3)  # The jobs of a run that was just killed may still hold it.
    except Timeout as error:
        raise GradeError(f"Another batch is running in {folder}, or a push is.") from error
    try:
        yield
    finally:
        lock.release()
