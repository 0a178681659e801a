"""Works out what a push would do for each student, given what Canvas has now. It sends nothing."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from msgspec import structs

from grader.classroom.batch.changes import points_or_none
from grader.classroom.batch.doubts import as_an_override, doubt_about_group
from grader.classroom.batch.marks import Marks, StudentMark, is_same_mark
from grader.classroom.canvas import api
from grader.classroom.canvas.journal import Journal
from grader.classroom.doubt import Doubt
from grader.classroom.lms.cells import is_same_name
from grader.errors import GradeError

_PULL_AGAIN = "Run `grade canvas pull`, and then the batch on its folder."
_ONE_MARK = "Canvas gives a group one mark, and"
_INDIVIDUALLY = "set the assignment to grade students individually in Canvas"

_MEMBER_UNKNOWN = Doubt(
    "owner",
    f"{_ONE_MARK} not all of its members are in these results.",
    f"Pull with a token that sees every section, and run the batch again. Or {_INDIVIDUALLY}.",
)
_MEMBERS_DIFFER = Doubt(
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
Team = Mapping[int, api.Submission | None]  # by user; None for one whom Canvas does not list


@dataclass(frozen=True)
class Posting:
    """What a push will send to Canvas for one student, or why it will send nothing."""

    student: StudentMark
    user: int
    now: float | None = None  # the mark that Canvas has
    points: float | None = None  # what the mark should be
    sends_mark: bool = False
    report: str = ""  # the tag of the report to send, if there is one
    is_for_the_group: bool = False  # That report goes to every member, in one comment.
    doubts: tuple[Doubt, ...] = ()
    why_not: str = ""  # why there is nothing to send, where that is no doubt
    is_deducted: bool = False  # by Canvas, afterwards
    is_seen_at_once: bool = False  # by the student

    @property
    def is_left_alone(self) -> bool:
        """Whether sending to Canvas is skipped for this student.

        It is skipped if there is a doubt about the mark, or some other reason, such as that the
        student is excused.
        """
        return bool(self.doubts or self.why_not)

    @property
    def has_work(self) -> bool:
        """Whether a mark or a report will be sent to Canvas for this student."""
        return not self.is_left_alone and (self.sends_mark or bool(self.report))

    def __str__(self) -> str:
        if not self.sends_mark:
            change = f"a new report; the mark stays {points_or_none(self.points)}"
        elif is_same_mark(self.now, self.points):
            change = f"{points_or_none(self.points)} again, for their new work"
        else:
            change = f"{points_or_none(self.now)} → {points_or_none(self.points)}"
        if self.is_deducted:
            change += ", less Canvas's own late deduction"
        return f"{self.student}: {change}"


class Planner:
    """Decides what to send to Canvas for each student, from a batch's marks and Canvas's state.

    If `with_reports` is true, reports are sent too. If `replaces` is true, marks that somebody else
    entered in Canvas are overwritten.
    """

    def __init__(
        self,
        marks: Marks,
        assignment: api.Assignment,
        policy: api.LatePolicy | None,
        journal: Journal,
        *,
        with_reports: bool,
        replaces: bool,
    ) -> None:
        if problem := _why_closed(assignment):
            raise GradeError(f"Nothing was posted: '{assignment.name}' {problem}")
        self._marks = marks
        self._assignment = assignment
        self._policy = policy
        self._journal = journal
        self._with_reports = with_reports
        self._replaces = replaces
        self._last_check = _LastCheck(marks, policy)
        self.by_user = {
            int(student.canvas_id): student
            for student in marks.students.values()
            if student.canvas_id.isdecimal()
        }

    def strangers(self, submissions: Mapping[int, api.Submission]) -> Iterator[Posting]:
        """Yield a Posting for each student who has a mark but is missing from `submissions`.

        `submissions` is what Canvas lists, by user id. Each Posting records that nothing is to be
        sent to Canvas for that student, and why.
        """
        for student in self._marks.students.values():
            user = int(student.canvas_id) if student.canvas_id.isdecimal() else None
            if student.final is not None and user not in submissions:
                why_not = (
                    "" if student.doubts else "Canvas lists no such student for this assignment."
                )
                yield Posting(student, 0, doubts=tuple(student.doubts), why_not=why_not)

    def postings(self, team: Team) -> list[Posting]:
        """Return a `Posting`, the plan of what to send to Canvas, for each student in `team`.

        `team` is one student, or a group that gets a single mark. It maps each member's user id to
        their present submission in Canvas, or to None. A member gets no `Posting` if they have no
        submission there, or are not in the results.
        """
        postings, receivers = [], []
        for user, now in team.items():
            if now and user in self.by_user:
                postings.append(self._posting(user, now))
            if not (now and now.excused):  # Canvas gives an excused member no group's mark.
                receivers.append(user)
        reached = [posting for posting in postings if posting.user in receivers]
        if len(receivers) < 2:
            return postings
        excused = [posting for posting in postings if posting.user not in receivers]
        return self._as_a_group(reached, is_whole=len(reached) == len(receivers)) + excused

    def _as_a_group(self, postings: list[Posting], *, is_whole: bool) -> list[Posting]:
        """Return a group's planned uploads to Canvas, with a doubt if one mark cannot suit all.

        `postings` has one planned upload for each member. A doubt is added if, for example, the
        members' marks differ. `is_whole` says whether the batch's results include every member.
        """
        doubt: Doubt | None = _MEMBER_UNKNOWN
        if is_whole:
            doubt = doubt_about_group(
                [None if posting.why_not else posting.points for posting in postings],
                is_any_held=any(posting.doubts for posting in postings),
                if_they_differ=_MEMBERS_DIFFER,
            )
        if doubt is None:
            is_one_report = len({posting.student.report for posting in postings}) == 1
            return [replace(posting, is_for_the_group=is_one_report) for posting in postings]
        if not any(posting.sends_mark and posting.has_work for posting in postings):
            return postings  # A report of one member's own reaches nobody else.
        return [
            posting if posting.is_left_alone else replace(posting, doubts=(doubt,))
            for posting in postings
        ]

    def _posting(self, user: int, now: api.Submission) -> Posting:
        """Decide which mark and report, if any, to send to Canvas for one student.

        Any group that the student belongs to is ignored here. `now` is the student's submission as
        Canvas has it at present.
        """
        student = self.by_user[user]
        posting = Posting(student, user, now.entered)
        if now.excused:
            return replace(posting, why_not="They are excused in Canvas.")
        if student.is_held_back or student.final is None:
            return self._held(posting, now)
        assert self._assignment.points_possible
        points = self._marks.rescaled(student.final, self._assignment.points_possible)
        is_changed = not is_same_mark(now.entered, points)
        posting = replace(
            posting,
            points=points,
            # Canvas deducts nothing from a resubmission, nor calls it graded, until a mark comes.
            sends_mark=is_changed or now.grade_matches_current_submission is False,
            report=self._report_to_send(student, user, now),
            is_deducted=bool(now.late and self._policy and self._policy.deducts),
            is_seen_at_once=bool(now.posted_at or not self._assignment.post_manually),
        )
        if doubt := self._last_check.doubt(student, now, has_work=posting.has_work):
            return replace(posting, doubts=(doubt,))
        if not is_changed or not (theirs := self._somebody_elses_mark(user, now)):
            return posting
        if student.is_default_zero:
            return replace(posting, why_not="They have a mark, which no zero for no work replaces.")
        if self._replaces:
            return posting
        scale = self._assignment.points_possible
        keeping = as_an_override(now.entered, scale, self._marks.out_of)
        detail = f"{theirs} Ours is {points_or_none(points)}.{keeping}"
        return replace(posting, doubts=(_doubt_about_overwriting(detail),))

    def _held(self, posting: Posting, now: api.Submission) -> Posting:
        """Return a copy of a student's planned upload, with the reason why no mark will be sent.

        `now` is their current submission in Canvas. If it still has a mark that was sent earlier,
        the reason mentions that mark.
        """
        student, sent = posting.student, self._journal.to(posting.user).points
        left = ""
        if sent is not None and is_same_mark(now.entered, sent):
            left = f" Canvas still has the {points_or_none(sent)} that was posted."
        if student.doubts:
            first, *rest = student.doubts
            first = structs.replace(first, detail=f"{first.detail}{left}".strip())
            return replace(posting, doubts=(first, *rest))
        return replace(posting, why_not=_why_no_mark(student) + left)

    def _somebody_elses_mark(self, user: int, now: api.Submission) -> str:
        """Return a warning if somebody else has set or removed this student's mark in Canvas.

        Return "" if the mark is safe to overwrite. `user` is the student's Canvas id, and `now` is
        their current submission there.
        """
        sent = self._journal.to(user)
        if any(is_same_mark(now.entered, ours) for ours in (sent.points, *sent.perhaps)):
            return ""
        if self._is_automatic(now) or self._was_uploaded(user, now):
            return ""
        posted, found = points_or_none(sent.points), points_or_none(now.entered)
        if now.entered is None:
            return f"Somebody has removed the {posted} that was posted."
        if sent.points is None:
            return f"Canvas already has {found}, which was not posted from here."
        return f"Somebody has changed the {posted} to {found} in Canvas."

    def _was_uploaded(self, user: int, now: api.Submission) -> bool:
        """Say whether the student's mark in Canvas came from one of our gradebook upload files.

        The answer is no if `grade canvas push` has sent a different mark since that file was
        written. `now` is the student's current submission in Canvas.
        """
        last = self._marks.entered.get(str(user))
        if last is None or last.posted != self._journal.to(user).points:
            return False
        return is_same_mark(now.entered, last.marks[-1])

    def _is_automatic(self, now: api.Submission) -> bool:
        """Say whether a submission's mark is an outdated one that Canvas gave for missing work.

        Canvas sets such a mark automatically, and keeps it when the student later hands in.
        """
        has_policy = self._policy and self._policy.missing_submission_deduction_enabled
        is_outdated = now.grade_matches_current_submission is False and now.entered is not None
        return bool(has_policy and is_outdated and now.grader_id is None)

    def _report_to_send(self, student: StudentMark, user: int, now: api.Submission) -> str:
        """Return a tag such as "[report 1a2b3c4d]" if the student's report is to be sent, or "".

        The tag ends the Canvas comment that carries the report, so that the same report is not sent
        twice in a row. `now` is the student's current submission in Canvas, with its comments.
        """
        tag = f"[report {student.report[:8]}]"
        texts = [comment.comment or "" for comment in now.submission_comments or []]
        last = next((text for text in reversed(texts) if "[report " in text), "")
        if tag in last or tag == self._journal.to(user).report:
            return ""
        return tag if self._with_reports and student.report else ""


def _doubt_about_overwriting(detail: str) -> Doubt:
    why = "What Canvas has for them is not the last mark that came from these results."
    step = (
        "Put each mark that should stay in overrides.csv, and run the batch again. To replace the "
        "rest, push once with `--replace-marks`."
    )
    return Doubt("overwrite", why, step, detail=detail)


class _LastCheck:
    """Checks, before marks are sent, that Canvas has the same files and lateness as the batch.

    A difference, such as work handed in since the batch was graded, gives a doubt about the mark.
    """

    def __init__(self, marks: Marks, policy: api.LatePolicy | None) -> None:
        self._marks = marks
        self._policy = policy
        self._uploads = None if marks.uploads is None else set(marks.uploads)

    def doubt(self, student: StudentMark, now: api.Submission, *, has_work: bool) -> Doubt | None:
        """Return a doubt if a student's files or lateness have changed in Canvas since the batch.

        `now` is their present submission in Canvas. `has_work` says whether there is a mark or a
        report to send for them.
        """
        if has_work and self._marks.version == 1:
            return _EARLIER_VERSION
        return self._about_the_work(student, now) or self._about_lateness(student, now)

    def _about_the_work(self, student: StudentMark, now: api.Submission) -> Doubt | None:
        """Return a doubt if the graded files are not those of `now`, the submission in Canvas."""
        if now.submitted_at and not student.handed_in:
            return _NEWER_WORK
        if self._uploads is None:  # The work did not come from Canvas.
            return None
        uploads = {attachment.id for attachment in now.attachments or []}
        if not uploads <= self._uploads:
            return _NEWER_WORK
        if uploads or self._marks.canvas or student.group or not student.handed_in:
            return None
        user = now.user or api.User()
        names = filter(None, (user.name, user.sortable_name))
        is_theirs = any(is_same_name(student.name, name) for name in names)
        return None if is_theirs else _NOT_THEIRS

    def _about_lateness(self, student: StudentMark, now: api.Submission) -> Doubt | None:
        """Return a doubt if the mark's late penalty does not fit what Canvas now shows.

        For example, the due date may have changed, or both Canvas and the grader may deduct for
        lateness. `now` is the student's submission as it is in Canvas at present.
        """
        if student.canvas_terms and student.canvas_terms != now.terms:
            return _OTHER_TERMS
        if not now.late:
            is_from_the_zips_word = student.is_penalised and not student.submitted
            return _NO_LONGER_LATE if is_from_the_zips_word else None
        if self._policy and self._policy.deducts:
            is_dealt_with_here = student.is_penalised or self._marks.has_late_policy
            return _DEDUCTED_TWICE if is_dealt_with_here else None
        if self._policy and self._marks.lms_deducts:
            return _NOT_DEDUCTED
        return _LATE_AFTER_ALL if student.is_taken_as_on_time else None


def _why_no_mark(student: StudentMark) -> str:
    if student.excused:
        return "They were excused when the work was graded. Pull, and run the batch again."
    if student.is_pending:
        return "An answer of theirs is not marked yet."
    return "They have no mark." if student.handed_in else "They handed in nothing."


def _why_closed(assignment: api.Assignment) -> str:
    """Say why an assignment takes no marks at present, or return "" if it does."""
    if assignment.published is False:
        return "is not published."
    if assignment.moderated_grading and not assignment.grades_published:
        return "is moderated, and takes no ordinary marks until its grades are published."
    if assignment.grading_type in ("pass_fail", "not_graded"):
        return f"is of the type {assignment.grading_type}, which takes no points."
    if not assignment.points_possible:
        return "is worth no points. Give it some in Canvas."
    return ""
