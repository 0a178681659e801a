"""The calls that are made of Canvas, for one assignment."""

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

from grader.classroom.canvas import replies, transport
from grader.classroom.canvas.address import Address
from grader.classroom.lms.roster import is_canvas_test_student
from grader.errors import GradeError

_EVERYTHING = ["user", "group", "submission_comments"]

Reply = TypeVar("Reply")


class CanvasError(GradeError):
    """One call failed. Those for other students may still work."""


class NotFound(CanvasError):
    pass


class Forbidden(CanvasError):
    pass


class Client:
    def __init__(self, address: Address, token: str) -> None:
        self.address = address
        self._token = token
        # The session adds the token, so canvasapi, which logs its requests, never holds it.
        self._api = Requester(address.site, "")
        self._api._session = self._session = transport.session(address.site, token)
        self._without_token = transport.session(address.site, None)
        self._course = f"courses/{address.course}"
        self._path = f"{self._course}/assignments/{address.assignment}"

    def assignment(self) -> replies.Assignment:
        with self._explained():
            found = self._call("GET", self._path, override_assignment_dates=False)
            return msgspec.convert(found, replies.Assignment, strict=False)

    def time_zone(self) -> str:
        try:
            with self._explained():
                course = self._call("GET", self._course)
                return msgspec.convert(course, replies.Course).time_zone or ""
        except (NotFound, Forbidden):
            return ""

    def late_policy(self) -> replies.LatePolicy | None:
        """None if this user may not see it."""
        try:
            with self._explained():
                found = self._call("GET", f"{self._course}/late_policy")["late_policy"]
                return msgspec.convert(found or {}, replies.LatePolicy, strict=False)
        except NotFound:  # The course has never had one.
            return replies.LatePolicy()
        except Forbidden:
            return None

    def submissions(self) -> dict[int, replies.Submission]:
        """List the submissions by user, without that of Student View's test student."""
        found = self._list(f"{self._path}/submissions", replies.Submission, include=_EVERYTHING)
        by_user, test_student = {}, self._test_student()
        for one in found:
            if one.user_id is None or one.user is None:
                raise GradeError(
                    "Canvas does not say whose these submissions are. Turn off anonymous grading."
                )
            names = one.user.name or "", one.user.login_id or "", one.user.sis_user_id or ""
            if one.user_id != test_student and not is_canvas_test_student(*names):
                by_user[one.user_id] = one
        return by_user

    def _test_student(self) -> int | None:
        """Ask which user Student View has made, as a token may not be shown that user's login."""
        try:
            users = self._list(
                f"{self._course}/users", replies.User, enrollment_type=["student_view"]
            )
        except (NotFound, Forbidden):
            return None
        return users[0].id if len(users) == 1 else None

    def groups(self, assignment: replies.Assignment) -> list[replies.Group]:
        """List the assignment's groups with their present members, to whom a group's mark goes."""
        if not assignment.group_category_id:
            return []
        path = f"group_categories/{assignment.group_category_id}/groups"
        groups = self._list(path, replies.Group)
        for group in groups:
            group.members = self.members(group.id) if group.id else ()
        return groups

    def members(self, group: int) -> tuple[int, ...]:
        users = self._list(f"groups/{group}/users", replies.User, exclude_inactive=True)
        return tuple(sorted(user.id for user in users if user.id is not None))

    def is_in_no_group(self, user: int, assignment: replies.Assignment) -> bool:
        path = f"group_categories/{assignment.group_category_id}/users"
        return any(one.id == user for one in self._list(path, replies.User, unassigned=True))

    def submission(self, user: int) -> replies.Submission:
        with self._explained():
            found = self._call("GET", f"{self._path}/submissions/{user}", include=_EVERYTHING)
            return msgspec.convert(found, replies.Submission, strict=False)

    def download(self, url: str, file: BinaryIO, most: int) -> None:
        with self._explained(), self._session.get(url, stream=True) as reply:
            reply.raise_for_status()
            for piece in reply.iter_content(1 << 16):
                if file.write(piece) and file.tell() > most:
                    raise CanvasError("It is larger than Canvas said.")

    def upload(self, user: int, name: str, content: bytes) -> int:
        """A file for a comment, which no student sees until a comment has its id."""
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
        """Send a mark, a comment or both, and return the users whom the mark has reached.

        Canvas saves the mark first, so it may have arrived although the call fails.
        """
        fields: dict[str, Any] = {"comment": comment} if comment else {}
        if points is not None:
            fields["submission"] = {"posted_grade": f"{points:.2f}"}
            fields["prefer_points_over_scheme"] = True
        with self._explained():
            reply = self._call("PUT", f"{self._path}/submissions/{user}", **fields)
            changed = msgspec.convert(reply, replies.Posted, strict=False).all_submissions
        return [one.user_id for one in changed if one.user_id is not None]

    def _list(self, path: str, kind: type[Reply], **fields: Any) -> list[Reply]:
        with self._explained():
            asked = combine_kwargs(**fields)
            pages = PaginatedList(lambda _, data: data, self._api, "GET", path, _kwargs=asked)
            return [msgspec.convert(one, kind, strict=False) for one in pages]

    def _call(self, method: str, path: str, **fields: Any) -> Any:
        reply = self._api.request(method, path, _kwargs=combine_kwargs(**fields))
        if reply.history and method != "GET":  # It has turned into a GET on the way.
            raise CanvasError("Canvas sent the request elsewhere. Is that its own address?")
        return reply.json()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """No error is chained, since a library's own words might quote the token."""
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
