"""The doubts that only a look at Canvas can raise, just before a mark is posted."""

from grader.classroom.batch.marks import Marks, Standing
from grader.classroom.canvas import replies
from grader.classroom.doubt import Doubt
from grader.classroom.lms.cells import is_same_name

_PULL_AGAIN = "Run `grade canvas pull`, and then the batch on its folder."
_ONE_MARK = "Canvas gives a group one mark, and"
_INDIVIDUALLY = "set the assignment to grade students individually in Canvas"

MEMBER_UNKNOWN = Doubt(
    "owner",
    f"{_ONE_MARK} not all of its members are in these results.",
    f"Pull with a token that sees every section, and run the batch again. Or {_INDIVIDUALLY}.",
)
MEMBERS_DIFFER = Doubt(
    "owner",
    f"{_ONE_MARK} its present members' marks differ.",
    f"If the groups have changed, pull and run the batch again. Otherwise {_INDIVIDUALLY}.",
)
GROUP_CHANGED = Doubt("owner", "Their group has just changed in Canvas.", _PULL_AGAIN)

_EARLIER_VERSION = Doubt(
    "work",
    "These marks are from an earlier version of grade, which did not hold those that are in doubt.",
    "Run the batch again.",
)
_NEWER_WORK = Doubt("work", "Canvas has newer work than was graded.", _PULL_AGAIN)
_NOT_THEIRS = Doubt(
    "owner",
    "The work has their Canvas id under another name, and Canvas has no file from them.",
    _PULL_AGAIN,
)
_OTHER_TERMS = Doubt(
    "lateness", "Their due date or late status has changed in Canvas.", _PULL_AGAIN
)
_NO_LONGER_LATE = Doubt("lateness", "Canvas no longer has their work as late.", _PULL_AGAIN)
_LATE_AFTER_ALL = Doubt(
    "lateness", "Canvas has their work as late, and it was counted as on time.", _PULL_AGAIN
)
_DEDUCTED_TWICE = Doubt(
    "lms_penalty",
    "Canvas's own late policy would deduct a second time, and has done so from any mark that is "
    "posted already.",
    _PULL_AGAIN,
)
_NOT_DEDUCTED = Doubt(
    "lms_penalty", "Their lateness was left to Canvas, which has no late policy now.", _PULL_AGAIN
)


def overwriting(detail: str) -> Doubt:
    why = "What Canvas has for them is not the last mark that came from these results."
    step = (
        "Put each mark that should stay in overrides.csv, and run the batch again. To replace the "
        "rest, push once with `--replace-marks`."
    )
    return Doubt("overwrite", why, step, detail=detail)


class Questioner:
    """Compares what the batch knew of each student with what Canvas has now."""

    def __init__(self, marks: Marks, policy: replies.LatePolicy | None) -> None:
        self._marks = marks
        self._policy = policy
        self._uploads = None if marks.uploads is None else set(marks.uploads)

    def doubt(self, student: Standing, now: replies.Submission, *, has_work: bool) -> Doubt | None:
        """`has_work` says whether anything would be sent."""
        if has_work and self._marks.version == 1:
            return _EARLIER_VERSION
        return self._about_the_work(student, now) or self._about_lateness(student, now)

    def _about_the_work(self, student: Standing, now: replies.Submission) -> Doubt | None:
        if now.submitted_at and not student.handed_in:
            return _NEWER_WORK
        if self._uploads is None:  # The work did not come from Canvas.
            return None
        uploads = {attachment.id for attachment in now.attachments or []}
        if not uploads <= self._uploads:
            return _NEWER_WORK
        if uploads or self._marks.canvas or student.group or not student.handed_in:
            return None
        user = now.user or replies.User()
        names = filter(None, (user.name, user.sortable_name))
        is_theirs = any(is_same_name(student.name, name) for name in names)
        return None if is_theirs else _NOT_THEIRS

    def _about_lateness(self, student: Standing, now: replies.Submission) -> Doubt | None:
        if student.canvas_terms and student.canvas_terms != now.terms:
            return _OTHER_TERMS
        if not now.late:
            is_from_the_zips_word = student.is_penalised and not student.submitted
            return _NO_LONGER_LATE if is_from_the_zips_word else None
        if self._policy and self._policy.deducts:
            return _DEDUCTED_TWICE if student.is_penalised or self._marks.has_late_policy else None
        if self._policy and self._marks.lms_deducts:
            return _NOT_DEDUCTED
        return _LATE_AFTER_ALL if student.is_taken_as_on_time else None
