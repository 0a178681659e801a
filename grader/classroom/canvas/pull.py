"""Fetches an assignment's submissions into a folder that `grade batch` reads."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import msgspec

from grader.classroom.canvas import replies
from grader.classroom.canvas.client import CanvasError, Client
from grader.classroom.lms import pulled
from grader.classroom.lms.pulled import Entrant, Pull, Upload
from grader.errors import GradeError
from grader.files import replacing, write
from grader.submission.files import MAX_FILE_MB, is_clutter

_MOST_FAILURES_IN_A_ROW = 5


class Puller:
    """Files that an earlier pull fetched are kept, and not fetched again."""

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
        self._uploads: dict[int, Upload] = {}  # A group's members all have the same ones.
        self._failures_in_a_row = 0

    def run(self, advance: Callable[[], None]) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):  # Some file systems have no modes.
            self._folder.chmod(0o700)
        self._save()  # as not yet whole
        for one in self.submissions:
            self.pull.students.append(self._entrant(one))
            advance()
        self.pull.is_whole = True
        self._save()

    def _save(self) -> None:
        write(self._folder / pulled.INDEX, msgspec.json.format(msgspec.json.encode(self.pull)))

    def _entrant(self, one: replies.Submission) -> Entrant:
        assert one.user_id is not None
        user, due, submitted = one.user or replies.User(), self._due(one), one.submitted_at
        if due and submitted and one.late_policy_status == "late":  # Somebody has set how late.
            submitted = due + timedelta(seconds=one.seconds_late or 0)
        # An answer that gives no due date may still say that the work met its own.
        met_another = one.late is False and due and submitted and submitted > due
        group = self._groups.get(one.user_id)
        return Entrant(
            id=one.user_id,
            name=user.name or "",
            other_ids=[text for text in (user.sis_user_id, user.login_id, user.email) if text],
            group=(group.name or "") if group else "",
            has_moved=bool(group and group.id != one.group_id),
            submitted=submitted,
            due=due,
            late=bool(one.late),
            waived=one.late_policy_status in ("none", "extended") or bool(met_another),
            terms=one.terms,
            excused=bool(one.excused),
            uploads=[self._upload(attachment) for attachment in one.attachments or []],
        )

    def _due(self, one: replies.Submission) -> datetime | None:
        if one.cached_due_date is not msgspec.UNSET:
            return one.cached_due_date
        usual = self.assignment.due_at
        if one.late and one.submitted_at and one.seconds_late:
            own = one.submitted_at - timedelta(seconds=one.seconds_late)
            return usual if usual and abs(own - usual) <= timedelta(minutes=1) else own
        return usual

    def _upload(self, attachment: replies.Attachment) -> Upload:
        if attachment.id not in self._uploads:
            upload = Upload(attachment.id, attachment.display_name or "file")
            problem = self._fetch(attachment, self._folder / upload.path)
            self._uploads[attachment.id] = Upload(upload.id, upload.name, problem)
        return self._uploads[attachment.id]

    def _fetch(self, attachment: replies.Attachment, path: Path) -> str:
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
