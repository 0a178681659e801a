"""Gradescope's autograder zip."""

import io
import zipfile
from importlib import metadata

from grader import key
from grader.authoring.assignment import Assignment
from grader.errors import GradeError
from grader.files import BUNDLED, own_code

_STUDENTS_MAY_IMPORT = ("matplotlib", "pandas", "scikit-learn")


def bundle(assignment: Assignment, files: dict[str, bytes], private: key.Key) -> bytes:
    scripts = {
        path.name: path.read_bytes() for path in (BUNDLED / "templates/gradescope").iterdir()
    }
    contents = {
        **{
            name: text.replace(b"ASSIGNMENT", assignment.name.encode())
            for name, text in scripts.items()
        },
        **own_code(),
        **files,
        "requirements.txt": "\n".join([*_requirements(), *_STUDENTS_MAY_IMPORT, ""]).encode(),
        "private.key": key.dump(private),
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as zipped:
        for name, content in contents.items():
            info = zipfile.ZipInfo(name)
            info.external_attr = (0o100755 if name in scripts else 0o100644) << 16
            zipped.writestr(info, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _requirements() -> list[str]:
    try:
        return [line for line in metadata.requires("numgrade") or [] if "extra ==" not in line]
    except metadata.PackageNotFoundError as error:  # an editable install, from before the new name
        raise GradeError(
            "The distribution is now called numgrade. Run `python -m pip uninstall grade`, and "
            "install this one again."
        ) from error
