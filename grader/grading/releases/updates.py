"""Fetches a release, and later replaces it when its host has a newer one."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from grader.checks import course_code
from grader.errors import GradeError
from grader.grading.releases import archive, download, folder
from grader.grading.releases.archive import Release
from grader.grading.releases.folder import LOOK_FAILED, Receipt
from grader.grading.startup import Tell
from grader.version import __version__

LOOK_SECONDS = 2  # before a check
_FIRST_LOOK_SECONDS = 5  # in `fetch`, when there is a copy to go on with
DOWNLOAD_SECONDS = 300
_PAUSE_SECONDS = 300  # after a look has failed, so that a dead host does not slow every check


def fetch(address: str, root: Path, tell: Tell) -> str:
    """Put the release at `address` in `root`, unless it is there. Return its assignment's name.

    If it cannot be had, go on with any copy that is in `root` already, or else raise GradeError.
    """
    if not download.is_url(address):
        address = os.path.abspath(os.path.expanduser(address))
    receipt = _earlier_copy(address, root)
    try:
        if receipt is None or not _needs_nothing(receipt, root, address):
            return _install(_release_at(address), address, root, tell)
    except GradeError as error:
        if receipt is None:
            raise
        _carry_on(receipt, root, error, tell)
        return receipt.manifest.assignment
    name = receipt.manifest.assignment
    with suppress(OSError):
        (root / "assignments" / name / LOOK_FAILED).unlink()
    tell(f"{name} is up to date: release {receipt.manifest.release}.")
    return name


def refresh(receipt: Receipt, checks: Path, tell: Tell) -> None:
    """Update the hosted assignment in the folder `checks`, if it has been released again."""
    root = checks.parent.parent
    if _has_just_failed(checks):
        return
    try:
        if not _is_current(receipt, LOOK_SECONDS):
            _install(_release_at(receipt.address), receipt.address, root, tell)
    except GradeError as error:
        _carry_on(receipt, root, error, tell)


def wheel_name(version: str) -> str:
    """Return the name under which this version of the grader is hosted."""
    return f"numgrade-{version}-py3-none-any.whl"


def version_numbers(version: str) -> list[int]:
    """Turn a version such as "0.5.1" into a list that compares as versions do."""
    return [int(number) for number in re.findall(r"\d+", version)]


def _earlier_copy(address: str, root: Path) -> Receipt | None:
    """Find the receipt of the assignment that came from `address`, or that its zip is named for."""
    for checks in sorted((root / "assignments").glob("*/")):
        receipt = folder.receipt_in(checks)
        if receipt and receipt.address == address:
            return receipt
    name = re.split(r"[/\\]", unquote(address))[-1].removesuffix(".zip")
    return folder.receipt_in(root / "assignments" / name)


def _needs_nothing(receipt: Receipt, root: Path, address: str) -> bool:
    """Say whether a copy is the release at `address`, and has every file that a fetch writes."""
    data = folder.data_copies(receipt.manifest.assignment, receipt.manifest.files)
    has_all = all((root / path).exists() for path in (*receipt.manifest.files, *data))
    return has_all and receipt.address == address and _is_current(receipt, _FIRST_LOOK_SECONDS)


def _is_current(receipt: Receipt, seconds: float) -> bool:
    """Say whether the host still has this release, having read only the start of its zip."""
    address, manifest = receipt.address, receipt.manifest
    if not address.endswith(".zip") and os.path.isdir(address):
        return _receipt_of_release(Path(address)).manifest.contents == manifest.contents
    return manifest.contents.encode() in download.read(address, archive.HEAD_BYTES, seconds)


def _release_at(address: str) -> Release:
    """Read a whole release from its zip, or from the folder that `grade release` wrote."""
    if os.path.isdir(address):
        manifest = _receipt_of_release(Path(address)).manifest
        archive.refuse_unsafe_paths(manifest, address)
        files = {path: _content_at(os.path.join(address, path)) for path in manifest.files}
        return archive.verified(Release(manifest, files), address)
    return archive.unpack(_content_at(address), address)


def _content_at(address: str) -> bytes:
    most = archive.MAX_ZIP_MB << 20
    content = download.read(address, most + 1, DOWNLOAD_SECONDS)
    if len(content) > most:
        raise GradeError(f"{address} is larger than the limit of {archive.MAX_ZIP_MB} MB.")
    return content


def _receipt_of_release(root: Path) -> Receipt:
    receipts = list(filter(None, map(folder.receipt_in, (root / "assignments").glob("*/"))))
    if len(receipts) != 1:
        raise GradeError(f"{root} is not the folder of one release. Name the assignment's zip.")
    return receipts[0]


def _install(release: Release, address: str, root: Path, tell: Tell) -> str:
    """Write a release in `root`, say what has changed, and return its assignment's name."""
    manifest = release.manifest
    name, checks = manifest.assignment, root / "assignments" / manifest.assignment
    earlier = folder.receipt_in(checks)
    if (checks / "checks.py").exists() and not (checks / folder.RECEIPT).exists():
        # It may be the author's own copy, which has the only rubrics.
        tell(f"{checks} was not fetched, so it is used as it is. To fetch {name}, move it away.")
        return name
    kept = folder.install(root, release, address)
    course_code.forget(checks.parent)
    if earlier and earlier.manifest.contents != manifest.contents:
        tell(f"Updated {name} to release {manifest.release}. Your work is untouched.")
    else:
        tell(f"Got {name}: release {manifest.release}.")
    for path in kept:
        tell(f"Kept your {path}. For the release's own, move yours away and fetch {name} again.")
    if version_numbers(manifest.grader) > version_numbers(__version__):
        wheel = re.sub(r"[^/\\]*$", wheel_name(manifest.grader), address, count=1)
        tell(f"It was made with a newer grader. If it fails, restart after: pip install {wheel}")
    return name


def _carry_on(receipt: Receipt, root: Path, error: GradeError, tell: Tell) -> None:
    manifest = receipt.manifest
    with suppress(OSError):
        (root / "assignments" / manifest.assignment / LOOK_FAILED).touch()
    tell(f"{error} Going on with the copy here: release {manifest.release}.")


def _has_just_failed(checks: Path) -> bool:
    with suppress(OSError):
        return abs(time.time() - (checks / LOOK_FAILED).stat().st_mtime) < _PAUSE_SECONDS
    return False
