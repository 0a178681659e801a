"""Which assignment on which Canvas, and the token that opens it."""

import os
import re
from typing import NamedTuple
from urllib.parse import urlsplit

from grader.errors import GradeError

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Address(NamedTuple):
    site: str
    course: int
    assignment: int

    def __str__(self) -> str:
        return f"{self.site}/courses/{self.course}/assignments/{self.assignment}"


def parse(text: str) -> Address:
    """From the address of the assignment's page, or of its SpeedGrader."""
    text = text.strip()
    text = text if "://" in text else f"https://{text}"
    ids = re.search(r"/courses/(\d{1,20})/(?:assignments/|.*[?&]assignment_id=)(\d{1,20})\b", text)
    site = site_of(text)
    if not (ids and site):
        raise GradeError(
            "Give the address of the assignment's page in Canvas, such as "
            "https://canvas.example.edu/courses/12/assignments/34."
        )
    if not (site.startswith("https:") or urlsplit(site).hostname in _LOOPBACK):
        raise GradeError("The address must begin with https://, or anyone could read the token.")
    return Address(site, int(ids[1]), int(ids[2]))


def site_of(url: str) -> str:
    """Its scheme, host and port, spelled in one way. Empty if there is any doubt about them."""
    found = re.match(r"(https?)://([a-z0-9.-]+|\[[0-9a-f:]+\])(:\d{1,5})?(?:/|$)", url.lower())
    if not found:
        return ""
    scheme, host, port = found.groups("")
    return f"{scheme}://{host}{'' if port == {'https': ':443', 'http': ':80'}[scheme] else port}"


def token() -> str:
    found = os.environ.get("CANVAS_TOKEN", "").strip()
    if not found:
        raise GradeError(
            "Put a Canvas access token in the environment variable CANVAS_TOKEN. Canvas makes one "
            "under Account, Settings, New Access Token."
        )
    if not re.fullmatch(r"[!-~]+", found):
        raise GradeError("CANVAS_TOKEN holds a space or another character that no token has.")
    return found
