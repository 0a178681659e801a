"""Opens and locks the results folder, and writes its tables without losing anybody's edits."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from grader.classroom.batch.instructions import TEMPLATES
from grader.classroom.doubt import Notice, Notify
from grader.errors import GradeError
from grader.files import digest, refuse_if_locked, write, write_new
from grader.stored import Stored, from_json

VERSION = 1
_OUTPUTS = (
    *("private", "students", "grades.csv", "index.html", "similar.csv", "similar.html"),
    *("upload-*", "edited-*", "feedback.zip"),
)


class Manifest(msgspec.Struct):
    """The content of private/batch.json, in which a batch run leaves a record for the next run.

    It holds the assignment's name and the private key's seed. It also holds digests, by which a
    later run can tell whether the checks, the reference or an output table has changed.
    """

    version: int
    assignment: str
    seed: str | None = None  # of the private key, if it was built here
    reference: str | None = None  # a digest of the last one that was seen to pass that key
    tables: dict[str, str] = {}  # a digest of each as it was written, by file name
    checks: str | None = None  # a digest of the last that were seen to agree with that key


class ResultsFolder:
    """The folder to which `grade batch --out` writes a class's results.

    Its `manifest` records the assignment's name, and digests of what was written.
    """

    def __init__(self, folder: Path, assignment: str) -> None:
        self.folder = folder
        self.key_path = folder / "private" / f"{assignment}.private.key"
        self._manifest_path = folder / "private" / "batch.json"
        self.manifest = Manifest(VERSION, assignment)

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Create or open the folder, and lock it until the block ends.

        Raise GradeError if it holds another assignment's results, or files that no batch wrote.
        """
        ours = self._manifest_path.exists() or (self.folder / "private" / "marks.json").exists()
        for name in ("grades.csv", "index.html", "students", "feedback.zip"):
            if not ours and (self.folder / name).exists():
                raise GradeError(
                    f"{self.folder} has a {name} that no batch wrote. Choose another --out."
                )
        for pattern in ("grades.csv", "similar.csv", "upload-*", "feedback.zip"):
            for path in self.folder.glob(pattern):
                refuse_if_locked(path)  # now, and not once the whole class has been graded
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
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
            self._keep_from_other_accounts()
            yield

    def _keep_from_other_accounts(self) -> None:
        """Remove other users' permissions from the batch's files in the results folder.

        The folder's own permissions are unchanged, since it may be shared on purpose.
        """
        (self.folder / "students").mkdir(exist_ok=True)
        for pattern in (*_OUTPUTS, *TEMPLATES):
            for path in self.folder.glob(pattern):
                # Some file systems have no modes, and a file may be a colleague's.
                with suppress(OSError):
                    path.chmod(path.stat().st_mode & 0o700)

    def save_manifest(self) -> None:
        write(self._manifest_path, msgspec.json.encode(self.manifest), private=True)

    def write_table(self, name: str, content: bytes, notify: Notify) -> Path:
        """Write a table of results, first saving a copy of the old one if it has been edited."""
        path = self.folder / name
        if path.is_file() and path.read_bytes() != content:
            self._keep_any_edit(path, notify)
        write(path, content, private=True)
        self.manifest.tables[name] = digest({"": content})
        self.save_manifest()
        return path

    def withdraw_table(self, name: str, notify: Notify) -> None:
        """Delete a gradebook upload file left by an earlier run, as its marks may be stale."""
        path = self.folder / name
        if path.is_file():
            self._keep_any_edit(path, notify)
            path.unlink()
            notify(
                Notice(
                    "stale_upload",
                    f"{name} was from an earlier run, and is removed. "
                    "Each run with --gradebook writes its own.",
                )
            )

    def _keep_any_edit(self, path: Path, notify: Notify) -> None:
        """Save a copy of the CSV file at `path` if it was edited after the batch wrote it."""
        found = path.read_bytes()
        if (state := digest({"": found})) != self.manifest.tables.get(path.name):
            copy = path.with_name(f"edited-{state[:8]}-{path.name}")
            write(copy, found, private=True)
            advice = ""
            if path.name != "similar.csv":
                advice = " To change a mark for good, use overrides.csv."
            notify(
                Notice(
                    "edited_table",
                    f"{path.name} had been edited, and that version is now {copy.name}.{advice}",
                )
            )


def manifest_of(folder: Path) -> Manifest:
    """Read private/batch.json, which records the assignment that a results folder is for.

    Raise GradeError if `folder` is not a results folder.
    """
    path = folder / "private" / "batch.json"
    loss = "It held only the key's seed, and the key itself is kept"
    if not (found := read_versioned(path, Manifest, VERSION, loss)):
        raise GradeError(f"{folder} holds no results. Give the --out folder of a `grade batch`.")
    return found


def read_versioned(path: Path, kind: type[Stored], version: int, loss: str) -> Stored | None:
    """Read one of the batch's JSON files as the type `kind`, or return None if it is missing.

    `version` is the present version of the file's format. If the file is damaged, raise GradeError
    ending with `loss`, a sentence about what deleting the file would lose.
    """
    if not path.is_file():
        return None
    try:
        return from_json(path.read_bytes(), kind, version, path)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise GradeError(
            f"{path} is damaged. Restore it from a backup, or delete it and run the batch again. "
            f"{loss}."
        ) from error


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Lock a results folder until the block ends. Raise GradeError if it is locked already."""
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
