"""Gradescope's autograder zip."""

import io
import zipfile
from importlib import metadata

from grader.checks import key
from grader.checks.assignment import Assignment
from grader.errors import GradeError
from grader.files import BUNDLED, own_code
from grader.runner import machine

_STUDENTS_MAY_IMPORT = (*machine.USUAL_LIBRARIES.values(), "seaborn", "tqdm")


def bundle(assignment: Assignment, files: dict[str, bytes], private: key.Key) -> bytes:
    scripts = {
        path.name: path.read_bytes() for path in (BUNDLED / "templates/gradescope").iterdir()
    }
    versions = dict(private.versions or machine.versions(assignment.preload))
    python = ".".join(versions.pop(machine.PYTHON).split(".")[:2])
    contents = {
        **{
            name: text.replace(b"ASSIGNMENT", assignment.name.encode())
            for name, text in scripts.items()
        },
        **own_code(),
        **files,
        "requirements.txt": "\n".join([*_requirements(), *_libraries(versions), ""]).encode(),
        "python-version": f"{python}\n".encode(),
        "private.key": key.dump(private),
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as zipped:
        for name, content in contents.items():
            info = zipfile.ZipInfo(name)
            info.external_attr = (0o100755 if name in scripts else 0o100644) << 16
            zipped.writestr(info, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _libraries(versions: machine.Versions) -> list[str]:
    """The author's versions, and the usual libraries even if the author has none of them."""
    lines = [name for name in _STUDENTS_MAY_IMPORT if name not in versions]
    for name, version in versions.items():
        lines.append(f"{name}=={version.partition('+')[0]}")  # No index has a local build.
    return sorted(lines)


def _requirements() -> list[str]:
    try:
        return [line for line in metadata.requires("numgrade") or [] if "extra ==" not in line]
    except metadata.PackageNotFoundError as error:
        raise GradeError("Install numgrade with pip first: the zip lists what it needs.") from error
