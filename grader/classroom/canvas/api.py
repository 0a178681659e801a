"""Describes Canvas's API: an assignment's address, the token, and the replies that are read.

Each reply is declared with only the fields that are used, under Canvas's own names. This module
imports no HTTP library.
"""

import os
import re
from datetime import datetime
from typing import NamedTuple
from urllib.parse import urlsplit

from msgspec import UNSET, Struct, UnsetType

from grader.errors import GradeError

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_DEFAULT_PORTS = {"https": ":443", "http": ":80"}


class Address(NamedTuple):
    """The parts of a Canvas assignment's URL: the server, the course id and the assignment id."""

    site: str
    course: int
    assignment: int

    def __str__(self) -> str:
        return f"{self.site}/courses/{self.course}/assignments/{self.assignment}"


def parse_address(text: str) -> Address:
    """Read the web address of an assignment's page in Canvas, or of its SpeedGrader."""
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
    """Return a URL's scheme, host and port in one standard spelling, or "" if they are unclear."""
    found = re.match(r"(https?)://([a-z0-9.-]+|\[[0-9a-f:]+\])(:\d{1,5})?(?:/|$)", url.lower())
    if not found:
        return ""
    scheme, host, port = found.groups("")
    if port == _DEFAULT_PORTS[scheme]:
        port = ""
    return f"{scheme}://{host}{port}"


def token() -> str:
    """Return the Canvas access token from the environment. Raise GradeError if there is none."""
    found = os.environ.get("CANVAS_TOKEN", "").strip()
    if not found:
        raise GradeError(
            "Put a Canvas access token in the environment variable CANVAS_TOKEN. Canvas makes one "
            "under Account, Settings, New Access Token."
        )
    if not re.fullmatch(r"[!-~]+", found):
        raise GradeError("CANVAS_TOKEN holds a space or another character that no token has.")
    return found


class Course(Struct):
    """A course, as Canvas describes it."""

    time_zone: str | None = None


class LatePolicy(Struct):
    """A course's rules for the deductions that Canvas makes by itself."""

    late_submission_deduction_enabled: bool | None = False
    late_submission_deduction: float | None = None
    missing_submission_deduction_enabled: bool | None = False

    @property
    def deducts(self) -> bool:
        """Whether Canvas takes points off late work."""
        return bool(self.late_submission_deduction_enabled) and self.late_submission_deduction != 0


class Assignment(Struct):
    """An assignment's settings, as Canvas describes them."""

    name: str = ""
    points_possible: float | None = None
    grading_type: str | None = "points"
    due_at: datetime | None = None
    published: bool | None = True
    post_manually: bool | None = False
    moderated_grading: bool | None = False
    grades_published: bool | None = False
    group_category_id: int | None = None
    grade_group_students_individually: bool | None = False

    @property
    def has_one_mark_a_group(self) -> bool:
        """Whether a mark that is posted for one student goes to their whole group."""
        return bool(self.group_category_id) and not self.grade_group_students_individually


class User(Struct):
    """A person, as Canvas describes them."""

    id: int | None = None
    name: str | None = None
    sortable_name: str | None = None
    sis_user_id: str | None = None
    login_id: str | None = None
    email: str | None = None


class Group(Struct):
    """A group of students who hand in work together."""

    id: int | None = None
    name: str | None = None
    members: tuple[int, ...] = ()  # not in the reply: the client asks for them


class Attachment(Struct):
    """A file that was handed in, with the address from which it can be fetched."""

    id: int
    display_name: str | None = None
    size: int | None = None
    url: str | None = None


class Comment(Struct):
    """A comment on a submission."""

    comment: str | None = None


class Submission(Struct):
    """One student's work and mark for an assignment, as Canvas has them."""

    user_id: int | None = None
    user: User | None = None
    group: Group | None = None  # when it was last saved, which may not be their group now
    attempt: int | None = None
    attachments: list[Attachment] | None = None
    submission_comments: list[Comment] | None = None
    submitted_at: datetime | None = None
    posted_at: datetime | None = None  # Until then, its mark and comments are hidden.
    cached_due_date: datetime | UnsetType | None = UNSET
    late: bool | None = False
    seconds_late: float | None = 0
    late_policy_status: str | None = None
    excused: bool | None = False
    score: float | None = None
    entered_score: float | None = None
    points_deducted: float | None = None
    grader_id: int | UnsetType | None = UNSET
    grade_matches_current_submission: bool | None = True

    @property
    def entered(self) -> float | None:
        """The mark as it was entered in Canvas, before Canvas's deduction for lateness."""
        if self.entered_score is not None:
            return self.entered_score
        return None if self.score is None else self.score + (self.points_deducted or 0)

    @property
    def terms(self) -> str:
        """The due date and late status as one string, so that a later change can be noticed."""
        due = self.cached_due_date.isoformat() if self.cached_due_date else ""
        set_by_hand = self.seconds_late if self.late_policy_status == "late" else ""
        status = self.late_policy_status if self.late_policy_status != "missing" else ""
        return f"due {due} {status or ''} {set_by_hand}".strip()

    @property
    def group_id(self) -> int | None:
        return self.group.id if self.group else None


class Posted(Struct):
    """Canvas's reply when a mark or a comment is posted."""

    all_submissions: list[Submission] = []  # all that the call has changed
