"""Packs the installed grader as a wheel, which a released notebook's first cell installs."""

import base64
import hashlib
from importlib import metadata

from grader.errors import GradeError
from grader.files import BUNDLED, own_code
from grader.grading.releases.archive import zipped

_WHEEL = b"Wheel-Version: 1.0\nGenerator: numgrade\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def installed() -> metadata.Distribution:
    """Return what pip recorded about this grader, such as its version and its requirements."""
    try:
        return metadata.distribution("numgrade")
    except metadata.PackageNotFoundError as error:
        raise GradeError("Install numgrade with pip first: students need its wheel.") from error


def build() -> bytes:
    """Return the wheel. It has no assignments: in a clone, those may be the course's own."""
    distribution, files = installed(), dict(sorted(own_code().items()))
    for path in sorted((BUNDLED / "templates").glob("*/**/*")):
        if path.is_file() and "__pycache__" not in path.parts:
            files[f"grader/{path.relative_to(BUNDLED).as_posix()}"] = path.read_bytes()
    folder = f"numgrade-{distribution.version}.dist-info"
    for name in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        if text := distribution.read_text(name):
            files[f"{folder}/{name}"] = text.encode()
    files[f"{folder}/WHEEL"] = _WHEEL
    record = ""
    for name, content in files.items():
        hashed = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        record += f"{name},sha256={hashed},{len(content)}\n"
    files[f"{folder}/RECORD"] = f"{record}{folder}/RECORD,,\n".encode()
    return zipped(files)
