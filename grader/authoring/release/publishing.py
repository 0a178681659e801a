"""Writes a release: the folder for students, and the files for the course's host if it has one."""

from pathlib import Path
from typing import NamedTuple

from grader.authoring.release import hosting, wheel
from grader.authoring.release.hosting import Host
from grader.authoring.release.notebook import with_grading_cells
from grader.checks.assignment import Assignment
from grader.errors import GradeError
from grader.grading import starter
from grader.grading.kernel import cells
from grader.grading.releases import archive, folder
from grader.grading.releases.identity import release_id
from grader.grading.releases.updates import version_numbers, wheel_name
from grader.version import __version__


class Published(NamedTuple):
    """What came of writing a release."""

    release: str  # its id
    kept: list[str]  # the files in its folder that somebody had changed
    hosted: list[Path]  # the files for the host
    notebook: str  # the name of the hosted notebook, or ""


def refuse_unless_free(out: Path, assignment: str) -> None:
    """Raise GradeError unless `out` is new, empty, or an earlier release of the assignment."""
    is_taken = out.exists() and (not out.is_dir() or any(out.iterdir()))
    if is_taken and folder.receipt_in(out / "assignments" / assignment) is None:
        raise GradeError(f"{out} exists already. Remove it, or choose another --out.")


def publish(
    assignment: Assignment, for_students: dict[str, bytes | str], out: Path, host: Host | None
) -> Published:
    """Write the files `for_students` in the folder `out`, and those that `host` needs."""
    name, notebook = assignment.name, f"{assignment.name}.ipynb"
    files = {path: _as_bytes(content) for path, content in for_students.items()}
    hosted_notebook = _notebook(assignment, files, host)
    if notebook in files:
        files[notebook] = hosted_notebook
    # A student who fetches has the notebook, and gets the data from the assignment's own copy.
    starts = (notebook, assignment.stub.name, assignment.answers_file) if hosted_notebook else ()
    stubs = {path: files[path] for path in starts if path in files}
    copies = folder.data_copies(name, files)
    packed = {path: files[path] for path in files if path not in stubs and path not in copies}
    version = wheel.installed().version if host else __version__
    release = archive.described(name, release_id(assignment), version, packed)
    if host is None:
        return Published(release.manifest.release, folder.install(out, release, "", stubs), [], "")

    hosted = {wheel_name(version): wheel.build(), f"{name}.zip": archive.pack(release)}
    if hosted_notebook:
        hosted[notebook] = hosted_notebook
    target = Path(host.address if host.is_folder else hosting.TO_UPLOAD)
    changes = hosting.changes_for(target, hosted)
    kept = folder.install(out, release, host.address_of(f"{name}.zip"), stubs)
    folder.write_together(target, changes)
    paths = [target / file for file in hosted]
    return Published(release.manifest.release, kept, paths, notebook if hosted_notebook else "")


def _notebook(assignment: Assignment, files: dict[str, bytes], host: Host | None) -> bytes:
    """Return the notebook that students get, or b"" if there is none.

    A script is offered as a notebook only if it is hosted, and a package never is.
    """
    name = assignment.name
    if f"{name}.ipynb" in files:
        text = files[f"{name}.ipynb"]
    elif host and assignment.stub.name in files:
        text = _as_bytes(starter.files(assignment, notebook=True)[f"{name}.ipynb"])
    else:
        return b""
    first = cells.first_cell()
    if host:
        version = wheel.installed().version
        addresses = host.address_of(f"{name}.zip"), host.address_of(wheel_name(version))
        first = cells.first_cell(*addresses, version_numbers(version))
    return _as_bytes(with_grading_cells(assignment, text.decode(), first))


def _as_bytes(content: bytes | str) -> bytes:
    return content.encode(errors="replace") if isinstance(content, str) else content
