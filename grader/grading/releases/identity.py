"""Gives an assignment's public checks, key and data a short id, which reports show."""

import ast
import gzip
import re
import zlib
from contextlib import suppress
from weakref import WeakKeyDictionary

import msgspec

from grader.checks import course, key
from grader.checks.assignment import Assignment
from grader.checks.layout import is_data
from grader.errors import GradeError
from grader.files import digest, is_litter
from grader.grading.releases import archive, folder
from grader.result import Result
from grader.submission.files import Submission

_LENGTH = 8
_known: WeakKeyDictionary[Assignment, str] = WeakKeyDictionary()


def release_id(assignment: Assignment) -> str:
    """Return an id that is equal wherever an assignment has the same public checks, key and data.

    It is worked out once for each time that the assignment is loaded.
    """
    if assignment not in _known:
        files = {
            path: content
            for path, content in course.files_of(assignment).items()
            if _decides_marks(path, assignment)
        }
        _known[assignment] = _as_released(assignment, files) or _id_of(files)
    return _known[assignment]


def checked_with(result: Result) -> str:
    """Return the line that ends a result in a notebook, and is saved with it."""
    return f"Checked with {result.assignment}, release {result.release}"


def noting_older_release(result: Result, submission: Submission) -> Result:
    """Add a note to a result that lost points, if its notebook only ever showed other releases.

    It explains why a mark differs from the one that the student saw at home.
    """
    if result.full_marks:
        return result
    opening = checked_with(result).removesuffix(result.release).encode()
    shown, seen = re.compile(re.escape(opening) + rb"([0-9a-f]{%d})" % _LENGTH), []
    for path in submission.candidates:
        with suppress(GradeError):
            seen += [found.decode() for found in shown.findall(submission.read(path))]
    if not seen or result.release in seen:
        return result
    note = (
        f"This notebook was last checked with release {seen[-1]}, and is graded with release "
        f"{result.release}. The checks or the data changed in between."
    )
    return msgspec.structs.replace(result, notes=(*result.notes, note))


def _decides_marks(path: str, assignment: Assignment) -> bool:
    inner = path.removeprefix(f"assignments/{assignment.name}/")
    is_notebook = path.lower().endswith(".ipynb") and not is_data(path)
    is_to_read = is_notebook or inner in (assignment.handout.name, assignment.stub.name)
    return not (is_to_read or is_litter(path))


def _as_released(assignment: Assignment, files: dict[str, bytes]) -> str:
    """Return the id that `grade release` recorded, or "" unless these files are still as it wrote.

    A release edits the rubrics out of the code, so the author's id cannot be worked out from it.
    """

    receipt = folder.receipt_in(assignment.folder)
    if receipt is None:
        return ""
    for path, expected in receipt.manifest.files.items():
        is_checks = path.startswith("assignments/") and _decides_marks(path, assignment)
        if is_checks and archive.checksum(files.get(path, b"")) != expected:
            return ""
    return receipt.manifest.release


def _id_of(files: dict[str, bytes]) -> str:
    essentials = dict(files)
    for path, content in files.items():
        if path.endswith(".py"):
            essentials[path] = _without_rubrics(content.replace(b"\r\n", b"\n"))
        elif path.endswith(f"/{key.PUBLIC}"):
            essentials[path] = _without_versions(content)
    return digest(essentials)[:_LENGTH]


def _without_rubrics(code: bytes) -> bytes:
    """Cut out what is passed as `rubric=`, since rewording that changes nothing for students."""
    if b"rubric" not in code:
        return code
    try:
        nodes = list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError):
        return code
    rubrics = [node for node in nodes if isinstance(node, ast.keyword) and node.arg == "rubric"]
    lines = code.splitlines()
    for node in sorted(rubrics, key=lambda node: (node.lineno, node.col_offset), reverse=True):
        first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
        lines[first : last + 1] = [
            lines[first][: node.col_offset] + lines[last][node.end_col_offset :]
        ]
    return b"\n".join(lines)


def _without_versions(content: bytes) -> bytes:
    """Return a key's fields, but for the versions of the libraries and the digests of the stubs."""
    try:
        fields = msgspec.msgpack.decode(gzip.decompress(content), type=dict[str, msgspec.Raw])
    except (OSError, EOFError, zlib.error, msgspec.DecodeError):
        return content
    return b"".join(bytes(raw) for name, raw in fields.items() if name not in ("versions", "stubs"))
