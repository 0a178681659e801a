"""Makes the calls to Canvas's API for one assignment.

It adds what the canvasapi library leaves out: timeouts, retries, and sending the token to one host
only.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, TypeVar
from urllib.parse import urljoin

import msgspec
import requests
from canvasapi import exceptions
from canvasapi.paginated_list import PaginatedList
from canvasapi.requester import Requester
from canvasapi.util import combine_kwargs
from requests.adapters import HTTPAdapter

from grader.classroom.canvas import api
from grader.classroom.canvas.api import Address, site_of
from grader.classroom.lms.roster import is_canvas_test_student
from grader.errors import GradeError

_EVERYTHING = ["user", "group", "submission_comments"]

Reply = TypeVar("Reply")
_TIMEOUT = 10, 60  # seconds to connect, and to wait for each piece of the reply
_PAUSES = 0.5, 1, 2, 4, 8, 16, 32  # seconds before each further try
_TRIES_AFTER_A_FAULT = 3


class CanvasError(GradeError):
    """One call to Canvas failed. Calls for other students may still work."""


class NotFound(CanvasError):
    """Canvas has nothing at that address, or does not show it to this user."""


class Forbidden(CanvasError):
    """Canvas does not let this user do that."""


class Client:
    """A connection to one assignment in Canvas. Every failure is raised as a GradeError."""

    def __init__(self, address: Address, token: str) -> None:
        self.address = address
        self._token = token
        # The session adds the token, so canvasapi, which logs its requests, never holds it.
        self._api = Requester(address.site, "")
        self._api._session = self._session = _new_session(address.site, token)
        self._without_token = _new_session(address.site, None)
        self._course = f"courses/{address.course}"
        self._path = f"{self._course}/assignments/{address.assignment}"

    def assignment(self) -> api.Assignment:
        """Fetch the assignment's settings."""
        with self._explained():
            found = self._call("GET", self._path, override_assignment_dates=False)
            return msgspec.convert(found, api.Assignment, strict=False)

    def time_zone(self) -> str:
        """Fetch the name of the course's time zone, or return "" if it is not shown."""
        try:
            with self._explained():
                course = self._call("GET", self._course)
                return msgspec.convert(course, api.Course).time_zone or ""
        except (NotFound, Forbidden):
            return ""

    def late_policy(self) -> api.LatePolicy | None:
        """Fetch the course's late policy, or return None if this user may not see it."""
        try:
            with self._explained():
                found = self._call("GET", f"{self._course}/late_policy")["late_policy"]
                return msgspec.convert(found or {}, api.LatePolicy, strict=False)
        except NotFound:  # The course has never had one.
            return api.LatePolicy()
        except Forbidden:
            return None

    def submissions(self) -> dict[int, api.Submission]:
        """Fetch every submission, by user id, leaving out Student View's test student."""
        found = self._list(f"{self._path}/submissions", api.Submission, include=_EVERYTHING)
        by_user, test_student = {}, self._test_student()
        for submission in found:
            if submission.user_id is None or submission.user is None:
                raise GradeError(
                    "Canvas does not say whose these submissions are. Turn off anonymous grading."
                )
            names = (
                submission.user.name or "",
                submission.user.login_id or "",
                submission.user.sis_user_id or "",
            )
            if submission.user_id != test_student and not is_canvas_test_student(*names):
                by_user[submission.user_id] = submission
        return by_user

    def _test_student(self) -> int | None:
        """Return the id of the dummy student that Canvas makes for its Student View, or None.

        Its login name would identify it too, but Canvas hides login names from some API tokens.
        """
        try:
            users = self._list(f"{self._course}/users", api.User, enrollment_type=["student_view"])
        except (NotFound, Forbidden):
            return None
        return users[0].id if len(users) == 1 else None

    def groups(self, assignment: api.Assignment) -> list[api.Group]:
        """List the assignment's groups with their present members, to whom a group's mark goes."""
        if not assignment.group_category_id:
            return []
        path = f"group_categories/{assignment.group_category_id}/groups"
        groups = self._list(path, api.Group)
        for group in groups:
            group.members = self.members(group.id) if group.id else ()
        return groups

    def members(self, group: int) -> tuple[int, ...]:
        """Fetch the user ids of a group's active members, sorted."""
        users = self._list(f"groups/{group}/users", api.User, exclude_inactive=True)
        return tuple(sorted(user.id for user in users if user.id is not None))

    def is_in_no_group(self, user: int, assignment: api.Assignment) -> bool:
        """Ask Canvas whether a user is outside all of the assignment's groups."""
        path = f"group_categories/{assignment.group_category_id}/users"
        return any(member.id == user for member in self._list(path, api.User, unassigned=True))

    def submission(self, user: int) -> api.Submission:
        """Fetch one user's submission as it is now."""
        with self._explained():
            found = self._call("GET", f"{self._path}/submissions/{user}", include=_EVERYTHING)
            return msgspec.convert(found, api.Submission, strict=False)

    def download(self, url: str, file: BinaryIO, most: int) -> None:
        """Fetch a URL into `file`. Raise CanvasError if it has more than `most` bytes."""
        with self._explained(), self._session.get(url, stream=True) as reply:
            reply.raise_for_status()
            for piece in reply.iter_content(1 << 16):
                if file.write(piece) and file.tell() > most:
                    raise CanvasError("It is larger than Canvas said.")

    def upload(self, user: int, name: str, content: bytes) -> int:
        """Upload a report for a comment on a user's submission, and return Canvas's id for it.

        No student sees the file until a comment with that id is posted.
        """
        with self._explained():
            path = f"{self._path}/submissions/{user}/comments/files"
            slot = self._call("POST", path, name=name, size=len(content), content_type="text/html")
            reply = self._without_token.post(
                slot["upload_url"],
                data=slot.get("upload_params") or {},
                files={"file": (name, content, "text/html")},
                allow_redirects=False,
            )
            reply.raise_for_status()
            if reply.status_code >= 300 or b'"id"' not in reply.content:
                reply = self._session.get(urljoin(reply.url, reply.headers["Location"]))
                reply.raise_for_status()
            return int(msgspec.json.decode(reply.text.removeprefix("while(1);"))["id"])

    def post(self, user: int, points: float | None, comment: dict[str, Any] | None) -> list[int]:
        """Send a mark, a comment or both, and return the ids of the users whom Canvas updated.

        Canvas saves the mark first, so it may have been saved even if this call fails.
        """
        fields: dict[str, Any] = {"comment": comment} if comment else {}
        if points is not None:
            fields["submission"] = {"posted_grade": f"{points:.2f}"}
            fields["prefer_points_over_scheme"] = True
        with self._explained():
            reply = self._call("PUT", f"{self._path}/submissions/{user}", **fields)
            changed = msgspec.convert(reply, api.Posted, strict=False).all_submissions
        return [submission.user_id for submission in changed if submission.user_id is not None]

    def _list(self, path: str, kind: type[Reply], **fields: Any) -> list[Reply]:
        """Fetch every page of a list, and convert each item to `kind`."""
        with self._explained():
            asked = combine_kwargs(**fields)
            pages = PaginatedList(lambda _, data: data, self._api, "GET", path, _kwargs=asked)
            return [msgspec.convert(item, kind, strict=False) for item in pages]

    def _call(self, method: str, path: str, **fields: Any) -> Any:
        """Make one request, and return the JSON of its reply."""
        reply = self._api.request(method, path, _kwargs=combine_kwargs(**fields))
        if reply.history and method != "GET":  # It has turned into a GET on the way.
            raise CanvasError("Canvas sent the request elsewhere. Is that its own address?")
        return reply.json()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Turn any error from the libraries inside this block into one that an instructor can read.

        The original error is not chained, since its words might quote the token.
        """
        try:
            yield
        except exceptions.InvalidAccessToken:
            raise GradeError("Canvas refused the token in CANVAS_TOKEN. Has it expired?") from None
        except exceptions.ResourceDoesNotExist:
            raise NotFound(f"Canvas has nothing there, or not for you: {self.address}") from None
        except (exceptions.CanvasException, requests.RequestException) as error:
            raise self._in_words(error) from None
        except (msgspec.MsgspecError, ValueError, KeyError, TypeError, AttributeError):
            raise CanvasError(f"{self.address.site} did not answer as Canvas does.") from None

    def _in_words(self, error: Exception) -> CanvasError:
        """Make the CanvasError that explains a library's error, with the token removed."""
        said = str(error).replace(self._token, "…")
        if "rate limit exceeded" in said.lower():
            return CanvasError("Canvas is still refusing requests as too many. Try again later.")
        if isinstance(error, exceptions.Forbidden | exceptions.Unauthorized):
            return Forbidden(
                "Canvas does not allow that. Either the token is not a grader's, or the "
                "assignment's grading period is closed."
            )
        if isinstance(error, requests.Timeout):
            return CanvasError("Canvas did not answer in time.")
        if isinstance(error, requests.HTTPError) and error.response is not None:
            return CanvasError(f"The answer had status {error.response.status_code}.")
        if isinstance(error, requests.JSONDecodeError):
            return CanvasError(f"{self.address.site} did not answer as Canvas does.")
        if isinstance(error, requests.RequestException):
            kind = type(error).__name__
            return CanvasError(f"The connection to {self.address.site} failed ({kind}).")
        return CanvasError(f"Canvas said: {said:.200}")


def _new_session(site: str, token: str | None) -> requests.Session:
    """Make an HTTP session that sends the token to `site` alone."""
    made = requests.Session()
    made.trust_env = site.startswith("https:")  # A proxy could read anything else.
    for scheme in ("https://", "http://"):
        made.mount(scheme, _Adapter(site, token))
    return made


def _is_throttled(reply: requests.Response) -> bool:
    """Say whether Canvas refused a request because there have been too many."""
    if reply.status_code == 403:
        return "rate limit exceeded" in reply.text.lower()
    return reply.status_code == 429


class _Adapter(HTTPAdapter):
    """Adds the token, a timeout and retries to every request, including each step of a redirect."""

    def __init__(self, site: str, token: str | None) -> None:
        super().__init__()
        self._site = site
        self._token = token

    def send(self, request: requests.PreparedRequest, *args: Any, **options: Any) -> Any:
        request = request.copy()
        request.headers.pop("Authorization", None)
        if self._token and site_of(request.url or "") == self._site:
            request.headers["Authorization"] = f"Bearer {self._token}"
        options["timeout"] = _TIMEOUT
        for tries, pause in enumerate(_PAUSES):
            # A throttled request did nothing. Any other that writes may have, so it is sent once.
            may_repeat = request.method == "GET" and tries < _TRIES_AFTER_A_FAULT
            try:
                reply = super().send(request, *args, **options)
            except (requests.ConnectionError, requests.Timeout):
                if not may_repeat:
                    raise
            else:
                if not (_is_throttled(reply) or (may_repeat and reply.status_code >= 500)):
                    return reply
                asked = reply.headers.get("Retry-After", "")
                pause = min(float(asked), _PAUSES[-1]) if asked.isdecimal() else pause
                reply.close()
            time.sleep(pause)
        return super().send(request, *args, **options)
