"""Writes a release into a folder, over an earlier release and never over anybody's work.

A receipt records what was written. A file that differs from its receipt has been worked on.
"""

import os
import re
import tempfile
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from grader import stored
from grader.checks.layout import beside_the_work
from grader.errors import GradeError
from grader.files import remove_tree
from grader.grading.releases.archive import Manifest, Release, checksum

VERSION = 1
RECEIPT = ".release.json"  # in assignments/NAME/
LOOK_FAILED = ".look-failed"  # an empty file beside it, dated when its host last failed
_SHARED = re.compile(r"assignments/(shared/.+|[^/]+)")


class Receipt(msgspec.Struct, frozen=True):
    """Records which release a folder holds, and where to look for a newer one."""

    version: int
    address: str  # empty if it is not hosted
    manifest: Manifest
    written: dict[str, str]  # the checksum of each file as it was handed out, by its path


def receipt_in(folder: Path) -> Receipt | None:
    """Read the receipt in an assignment's folder. Return None if it is missing or damaged."""
    path = folder / RECEIPT
    try:
        return stored.from_json(path.read_bytes(), Receipt, VERSION, path)
    except (OSError, msgspec.DecodeError):
        return None


def install(
    root: Path, release: Release, address: str, stubs: Mapping[str, bytes] | None = None
) -> list[str]:
    """Write a release, its data and any `stubs` into `root`.

    Return the paths of the files that have a new version, but were kept since they hold changes.
    """
    name = release.manifest.assignment
    own = f"assignments/{name}/"
    files = {**release.files, **(stubs or {})}
    for copy, original in data_copies(name, release.files).items():
        files[copy] = release.files[original]
    earlier = receipt_in(root / own)
    earlier_data = data_copies(name, earlier.manifest.files if earlier else ())
    before = earlier.written if earlier else {}
    # These two must match each other, and neither is a place for a student's work.
    checks = (f"{own}checks.py", f"{own}public.key")
    changes, kept = plan(root, files, before | _shared_code_as_released(root), always=checks)

    written = {path: checksum(content) for path, content in files.items()}
    withdrawn = [own + LOOK_FAILED]
    for path in before.keys() - files.keys():
        if not (path.startswith(own) or path in earlier_data):
            written[path] = before[path]
        elif _checksum_at(root / path) == before[path]:
            withdrawn.append(path)
    receipt = Receipt(VERSION, address, release.manifest, written)
    # The receipt comes last, so that an update which is cut short is made again.
    write_together(root, {**changes, own + RECEIPT: msgspec.json.encode(receipt)})
    for path in withdrawn:
        with suppress(OSError):
            (root / path).unlink()
    return [path for path in kept if before.get(path) != written[path]]


def data_copies(assignment: str, paths: Iterable[str]) -> dict[str, str]:
    """Map the path of each data file beside a student's work to its path among a release's."""
    own, found = f"assignments/{assignment}/", {}
    for path in paths:
        if path.startswith(own) and (copy := beside_the_work(path.removeprefix(own))):
            found[copy] = path
    return found


def plan(
    root: Path, files: Mapping[str, bytes], before: Mapping[str, str], always: Collection[str] = ()
) -> tuple[dict[str, bytes], list[str]]:
    """Divide `files` into those to write in `root`, and the paths of those to leave alone.

    A file is replaced only if it still has the checksum that it had `before`, or is in `always`.
    """
    changes, kept = {}, []
    for path, content in files.items():
        found = _checksum_at(root / path)
        if found == checksum(content):
            continue
        if found is None or found == before.get(path) or path in always:
            changes[path] = content
        else:
            kept.append(path)
    return changes, kept


def write_together(root: Path, files: Mapping[str, bytes]) -> None:
    """Write all the files aside, and only then move them into place, in order.

    So a full disk changes nothing, and no reader sees half a file.
    """
    try:
        root.mkdir(parents=True, exist_ok=True)
        aside = tempfile.mkdtemp(prefix=".release-", dir=root)
        try:
            for number, (path, content) in enumerate(files.items()):
                Path(aside, str(number)).write_bytes(content)
                (root / path).parent.mkdir(parents=True, exist_ok=True)
            for number, path in enumerate(files):
                os.replace(Path(aside, str(number)), root / path)
        finally:
            remove_tree(aside)
    except OSError as error:
        raise GradeError(f"Cannot write the release in {root}: {error.strerror}.") from error


def _shared_code_as_released(root: Path) -> dict[str, str]:
    """Return the checksums of the shared code that is as any assignment's release wrote it."""
    found = {}
    for folder in (root / "assignments").glob("*/"):
        receipt = receipt_in(folder)
        for path, expected in receipt.written.items() if receipt else ():
            if _SHARED.fullmatch(path) and _checksum_at(root / path) == expected:
                found[path] = expected
    return found


def _checksum_at(path: Path) -> str | None:
    """Return a file's checksum, None if nothing is there, or "" if that is no ordinary file."""
    if not os.path.lexists(path):
        return None
    with suppress(OSError):
        if path.is_file() and not path.is_symlink():
            return checksum(path.read_bytes())
    return ""
