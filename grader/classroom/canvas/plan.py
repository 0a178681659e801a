"""What a push would do for each student, given what Canvas holds now. It sends nothing."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from msgspec import structs

from grader.classroom.batch import holds
from grader.classroom.batch.changes import mark
from grader.classroom.batch.journal import Journal
from grader.classroom.batch.marks import Marks, Standing, is_same_mark
from grader.classroom.canvas import doubts, replies
from grader.classroom.doubt import Doubt
from grader.errors import GradeError

Team = Mapping[int, replies.Submission | None]  # by user; None for one whom Canvas does not list


@dataclass(frozen=True)
class Step:
    student: Standing
    user: int
    now: float | None = None  # in Canvas
    points: float | None = None  # what it should be
    sends_mark: bool = False
    report: str = ""  # the tag of one to send
    is_for_the_group: bool = False  # That report goes to every member, in one comment.
    doubts: tuple[Doubt, ...] = ()
    why_not: str = ""  # why there is nothing to send, where that is no doubt
    is_deducted: bool = False  # by Canvas, afterwards
    is_seen_at_once: bool = False  # by the student

    @property
    def is_left_alone(self) -> bool:
        return bool(self.doubts or self.why_not)

    @property
    def has_work(self) -> bool:
        return not self.is_left_alone and (self.sends_mark or bool(self.report))


class Planner:
    def __init__(
        self,
        marks: Marks,
        assignment: replies.Assignment,
        policy: replies.LatePolicy | None,
        journal: Journal,
        *,
        with_reports: bool,
        replaces: bool,
    ) -> None:
        """With `replaces`, marks that came from elsewhere give way to ours."""
        if objection := _objection(assignment):
            raise GradeError(f"Nothing was posted: '{assignment.name}' {objection}")
        self._marks = marks
        self._assignment = assignment
        self._policy = policy
        self._journal = journal
        self._with_reports = with_reports
        self._replaces = replaces
        self._questioner = doubts.Questioner(marks, policy)
        self.by_user = {
            int(one.canvas_id): one for one in marks.students.values() if one.canvas_id.isdecimal()
        }

    def strangers(self, submissions: Mapping[int, replies.Submission]) -> Iterator[Step]:
        """Make a step for each student who has a mark, and nowhere to put it."""
        for one in self._marks.students.values():
            user = int(one.canvas_id) if one.canvas_id.isdecimal() else None
            if one.final is not None and user not in submissions:
                why_not = "" if one.doubts else "Canvas lists no such student for this assignment."
                yield Step(one, 0, doubts=tuple(one.doubts), why_not=why_not)

    def steps(self, team: Team) -> list[Step]:
        """Plan for one student, or for all those whom one mark reaches together."""
        steps, others = [], []
        for user, now in team.items():
            if now and user in self.by_user:
                steps.append(self._step(user, now))
            if not (now and now.excused):  # Canvas gives an excused member no group's mark.
                others.append(user)
        reached = [step for step in steps if step.user in others]
        if len(others) < 2:
            return steps
        excused = [step for step in steps if step.user not in others]
        return self._as_a_group(reached, is_whole=len(reached) == len(others)) + excused

    def _as_a_group(self, steps: list[Step], *, is_whole: bool) -> list[Step]:
        doubt = None
        if not is_whole:
            doubt = doubts.MEMBER_UNKNOWN
        elif any(step.doubts for step in steps):
            doubt = holds.A_MEMBER_IS_HELD
        elif len({step.points for step in steps}) > 1 or any(step.why_not for step in steps):
            doubt = doubts.MEMBERS_DIFFER
        if doubt is None:
            is_one_report = len({step.student.report for step in steps}) == 1
            return [replace(step, is_for_the_group=is_one_report) for step in steps]
        if not any(step.sends_mark and step.has_work for step in steps):
            return steps  # A report of one member's own reaches nobody else.
        return [step if step.is_left_alone else replace(step, doubts=(doubt,)) for step in steps]

    def _step(self, user: int, now: replies.Submission) -> Step:
        student = self.by_user[user]
        step = Step(student, user, now.entered)
        if now.excused:
            return replace(step, why_not="They are excused in Canvas.")
        if student.is_held_back or student.final is None:
            return self._held(step, now)
        assert self._assignment.points_possible
        points = round(student.final / self._marks.out_of * self._assignment.points_possible, 2)
        is_changed = not is_same_mark(now.entered, points)
        step = replace(
            step,
            points=points,
            # Canvas deducts nothing from a resubmission, nor calls it graded, until a mark comes.
            sends_mark=is_changed or now.grade_matches_current_submission is False,
            report=self._report_to_send(student, user, now),
            is_deducted=bool(now.late and self._policy and self._policy.deducts),
            is_seen_at_once=bool(now.posted_at or not self._assignment.post_manually),
        )
        if doubt := self._questioner.doubt(student, now, has_work=step.has_work):
            return replace(step, doubts=(doubt,))
        if not is_changed or not (theirs := self._somebody_elses_mark(user, now)):
            return step
        if student.is_default_zero:
            return replace(step, why_not="They have a mark, which no zero for no work replaces.")
        if self._replaces:
            return step
        scale = self._assignment.points_possible
        keeping = holds.as_an_override(now.entered, scale, self._marks.out_of)
        detail = f"{theirs} Ours is {mark(points)}.{keeping}"
        return replace(step, doubts=(doubts.overwriting(detail),))

    def _held(self, step: Step, now: replies.Submission) -> Step:
        """Explain why a student has nothing to post, and name any mark that was posted before."""
        student, sent = step.student, self._journal.to(step.user).points
        left = ""
        if sent is not None and is_same_mark(now.entered, sent):
            left = f" Canvas still has the {mark(sent)} that was posted."
        if student.doubts:
            first, *rest = student.doubts
            first = structs.replace(first, detail=f"{first.detail}{left}".strip())
            return replace(step, doubts=(first, *rest))
        return replace(step, why_not=_why_no_mark(student) + left)

    def _somebody_elses_mark(self, user: int, now: replies.Submission) -> str:
        """Describe the mark in Canvas, unless it is ours to replace."""
        sent = self._journal.to(user)
        if any(is_same_mark(now.entered, ours) for ours in (sent.points, *sent.perhaps)):
            return ""
        if self._is_automatic(now) or self._was_uploaded(user, now):
            return ""
        if now.entered is None:
            return f"Somebody has removed the {mark(sent.points)} that was posted."
        if sent.points is None:
            return f"Canvas already has {mark(now.entered)}, which was not posted from here."
        return f"Somebody has changed the {mark(sent.points)} to {mark(now.entered)} in Canvas."

    def _was_uploaded(self, user: int, now: replies.Submission) -> bool:
        """Recognise a mark that went by a gradebook upload, after any push."""
        last = self._marks.entered.get(str(user))
        if last is None or last.posted != self._journal.to(user).points:
            return False
        return is_same_mark(now.entered, last.marks[-1])

    def _is_automatic(self, now: replies.Submission) -> bool:
        """Recognise Canvas's own mark for missing work, which has since been handed in."""
        has_policy = self._policy and self._policy.missing_submission_deduction_enabled
        is_outdated = now.grade_matches_current_submission is False and now.entered is not None
        return bool(has_policy and is_outdated and now.grader_id is None)

    def _report_to_send(self, student: Standing, user: int, now: replies.Submission) -> str:
        """Give the report's tag, unless the last comment with a tag shows that it has arrived."""
        tag = f"[report {student.report[:8]}]"
        texts = [one.comment or "" for one in now.submission_comments or []]
        last = next((text for text in reversed(texts) if "[report " in text), "")
        if tag in last or tag == self._journal.to(user).report:
            return ""
        return tag if self._with_reports and student.report else ""


def _why_no_mark(student: Standing) -> str:
    if student.excused:
        return "They were excused when the work was graded. Pull, and run the batch again."
    if student.is_pending:
        return "An answer of theirs is not marked yet."
    return "They have no mark." if student.handed_in else "They handed in nothing."


def _objection(assignment: replies.Assignment) -> str:
    if assignment.published is False:
        return "is not published."
    if assignment.moderated_grading and not assignment.grades_published:
        return "is moderated, and takes no ordinary marks until its grades are published."
    if assignment.grading_type in ("pass_fail", "not_graded"):
        return f"is of the type {assignment.grading_type}, which takes no points."
    if not assignment.points_possible:
        return "is worth no points. Give it some in Canvas."
    return ""
