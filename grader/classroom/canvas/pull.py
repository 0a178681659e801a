"""Fetches an assignment's submissions into a folder that `grade batch` reads."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import msgspec

from grader.classroom.canvas import api
from grader.classroom.canvas.client import CanvasError, Client
from grader.classroom.lms import pulled
from grader.classroom.lms.pulled import Pull, PulledFile, PulledStudent
from grader.errors import GradeError
from grader.files import replacing, write
from grader.submission.files import MAX_FILE_MB, is_clutter

_MOST_FAILURES_IN_A_ROW = 5


class Puller:
    """Fetches one assignment's submissions into a folder.

    Files that an earlier pull fetched are kept, and not fetched again.
    """

    def __init__(self, client: Client, folder: Path) -> None:
        self._client = client
        self._folder = folder
        earlier = pulled.read(folder)
        if earlier and earlier.address != str(client.address):
            raise GradeError(f"{folder} was pulled from {earlier.address}. Choose another --out.")
        is_used = folder.is_dir() and not all(is_clutter(path.name) for path in folder.iterdir())
        if folder.is_file() or (is_used and not earlier):
            raise GradeError(f"{folder} holds something else. Choose another --out.")
        self.assignment = client.assignment()
        policy = client.late_policy()
        self.submissions = list(client.submissions().values())
        groups = client.groups(self.assignment)
        names = Counter(group.name for group in groups)
        for group in groups:  # From here on, a group is known by its name.
            if not group.name or names[group.name] > 1:
                group.name = f"{group.name or 'Group'} {group.id}"
        self._groups = {user: group for group in groups for user in group.members}
        self.pull = Pull(
            address=str(client.address),
            due=self.assignment.due_at,
            time_zone=client.time_zone(),
            deducts=policy.deducts if policy else None,
            one_mark_a_group=self.assignment.has_one_mark_a_group,
        )
        self.fetched = 0
        self._uploads: dict[int, PulledFile] = {}  # A group's members all have the same ones.
        self._failures_in_a_row = 0

    def run(self, advance: Callable[[], None]) -> None:
        """Fetch the files and write canvas.json, calling `advance` after each student."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):  # Some file systems have no modes.
            self._folder.chmod(0o700)
        self._save()  # as not yet whole
        for submission in self.submissions:
            self.pull.students.append(self._pull_student(submission))
            advance()
        self.pull.is_whole = True
        self._save()

    def _save(self) -> None:
        write(self._folder / pulled.INDEX, msgspec.json.format(msgspec.json.encode(self.pull)))

    def _pull_student(self, submission: api.Submission) -> PulledStudent:
        """Fetch one student's files, and return their entry for canvas.json."""
        assert submission.user_id is not None
        user, due, submitted = (
            submission.user or api.User(),
            self._due(submission),
            submission.submitted_at,
        )
        if (
            due and submitted and submission.late_policy_status == "late"
        ):  # Somebody has set how late.
            submitted = due + timedelta(seconds=submission.seconds_late or 0)
        # An answer that gives no due date may still say that the work met its own.
        met_another = submission.late is False and due and submitted and submitted > due
        group = self._groups.get(submission.user_id)
        return PulledStudent(
            id=submission.user_id,
            name=user.name or "",
            other_ids=[text for text in (user.sis_user_id, user.login_id, user.email) if text],
            group=group.name if group and group.name else "",
            has_moved=bool(group and group.id != submission.group_id),
            submitted=submitted,
            due=due,
            late=bool(submission.late),
            waived=submission.late_policy_status in ("none", "extended") or bool(met_another),
            terms=submission.terms,
            excused=bool(submission.excused),
            uploads=[self._pull_file(attachment) for attachment in submission.attachments or []],
        )

    def _due(self, submission: api.Submission) -> datetime | None:
        """Return this student's due date. If Canvas omits it, derive it from how late they were."""
        if submission.cached_due_date is not msgspec.UNSET:
            return submission.cached_due_date
        usual = self.assignment.due_at
        if submission.late and submission.submitted_at and submission.seconds_late:
            own = submission.submitted_at - timedelta(seconds=submission.seconds_late)
            return usual if usual and abs(own - usual) <= timedelta(minutes=1) else own
        return usual

    def _pull_file(self, attachment: api.Attachment) -> PulledFile:
        """Download a file from Canvas, once per run, and return its id, name and any problem."""
        if attachment.id not in self._uploads:
            upload = PulledFile(attachment.id, attachment.display_name or "file")
            problem = self._fetch(attachment, self._folder / upload.path)
            self._uploads[attachment.id] = PulledFile(upload.id, upload.name, problem)
        return self._uploads[attachment.id]

    def _fetch(self, attachment: api.Attachment, path: Path) -> str:
        """Download a file to `path`. Return why that failed, or "" if it did not."""
        if (attachment.size or 0) > MAX_FILE_MB << 20:
            return f"It is larger than the limit of {MAX_FILE_MB} MB."
        if path.is_file() and attachment.size in (None, path.stat().st_size):
            return ""
        if not attachment.url:
            return "Canvas gives no address for it."
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with replacing(path) as file:
                self._client.download(attachment.url, file, MAX_FILE_MB << 20)
                if attachment.size not in (None, file.tell()):
                    raise CanvasError("What arrived is not the size that Canvas gave.")
        except CanvasError as error:
            self._failures_in_a_row += 1
            if self._failures_in_a_row == _MOST_FAILURES_IN_A_ROW:
                raise GradeError(f"{error} Pull again to fetch the rest.") from None
            return f"{error} Pull again."
        self.fetched, self._failures_in_a_row = self.fetched + 1, 0
        return ""
