"""The versions of Python and of libraries that a student's own files record."""

import re
from contextlib import suppress

from grader.errors import GradeError
from grader.submission.files import Submission

_VERSION = r"\d{1,4}(?:\.\d{1,4}){1,2}"
_PIN = re.compile(rf"\b([A-Za-z][\w.-]{{0,60}})==({_VERSION})")
_LANGUAGE = re.compile(rf'"language_info":\s*\{{.{{0,600}}?"version":\s*"({_VERSION})', re.DOTALL)
_PIP = re.compile(r"\bpip3? install [^\n\"]{0,500}")


def recorded_versions(submission: Submission, path: str) -> dict[str, str]:
    """From a notebook's metadata and its `pip install` lines, and from a requirements.txt."""
    text = _text(submission, path)
    pins = [_text(submission, "requirements.txt"), *_PIP.findall(text)]
    found = dict(_PIN.findall("\n".join(pins)))
    if language := _LANGUAGE.search(text):
        found["python"] = language[1]
    return found


def _text(submission: Submission, path: str) -> str:
    with suppress(GradeError, KeyError):
        return submission.read(path).decode(errors="replace")
    return ""
