"""What a push would do for each student, given what Canvas holds now. It sends nothing."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from grader.batch.changes import mark
from grader.batch.marks import Marks, Standing
from grader.canvas import replies
from grader.canvas.journal import Journal
from grader.errors import GradeError


@dataclass(frozen=True)
class Step:
    student: Standing
    user: int
    now: float | None = None  # in Canvas
    points: float | None = None  # what it should be
    sends_mark: bool = False
    report: str = ""  # the tag of one to send
    why_not: str = ""
    is_deducted: bool = False  # by Canvas, afterwards

    @property
    def has_work(self) -> bool:
        return not self.why_not and (self.sends_mark or bool(self.report))


class Planner:
    def __init__(
        self,
        marks: Marks,
        assignment: replies.Assignment,
        policy: replies.LatePolicy | None,
        journal: Journal,
        *,
        with_reports: bool,
    ) -> None:
        if objection := _objection(assignment):
            raise GradeError(f"Nothing was posted: '{assignment.name}' {objection}")
        self._marks = marks
        self._assignment = assignment
        self._policy = policy
        self._journal = journal
        self._with_reports = with_reports
        self._uploads = None if marks.uploads is None else set(marks.uploads)
        self._by_user = {
            int(one.canvas_id): one for one in marks.students.values() if one.canvas_id.isdecimal()
        }

    def teams(self, submissions: Mapping[int, replies.Submission]) -> list[list[int]]:
        """Users whom one mark reaches together."""
        is_joint = not self._assignment.grade_group_students_individually
        teams = defaultdict(list)
        for user, one in submissions.items():
            teams[("group", one.group_id) if is_joint and one.group_id else user].append(user)
        return [team for team in teams.values() if any(user in self._by_user for user in team)]

    def strangers(self, submissions: Mapping[int, replies.Submission]) -> Iterable[Standing]:
        """Those with a mark, and nowhere to put it."""
        for one in self._marks.students.values():
            user = int(one.canvas_id) if one.canvas_id.isdecimal() else None
            if one.final is not None and user not in submissions:
                yield one

    def steps(self, team: Mapping[int, replies.Submission]) -> list[Step]:
        steps = [self._step(user, one) for user, one in team.items() if user in self._by_user]
        if len(team) == 1 or not any(step.sends_mark and not step.why_not for step in steps):
            return steps
        opening = "Canvas gives a group one mark, and"
        if len(steps) < len(team):
            why = f"{opening} not all of its members are in these results."
        elif stopped := next((step for step in steps if step.why_not), None):
            why = f"{opening} that of {stopped.student} is left alone."
        elif len({step.points for step in steps}) > 1:
            why = f"{opening} its members' marks differ. Set it to grade students individually."
        else:
            return steps
        return [replace(step, why_not=step.why_not or why) for step in steps]

    def _step(self, user: int, now: replies.Submission) -> Step:
        student = self._by_user[user]
        step = Step(student, user, now.entered)
        if why := self._why_not(student, now):
            sent = self._journal.to(user).points
            if student.final is None and sent is not None and _same(now.entered, sent):
                why = (
                    f"They have no mark now, but Canvas still has the {mark(sent)} that was posted."
                )
            return replace(step, why_not=why)
        assert student.final is not None and self._assignment.points_possible
        points = round(student.final / self._marks.out_of * self._assignment.points_possible, 2)
        sends_mark = not _same(now.entered, points) or self._is_automatic(now)
        if sends_mark and (why := self._whose(user, now)):
            return replace(step, points=points, why_not=why)
        return replace(
            step,
            points=points,
            sends_mark=sends_mark,
            report=self._report_to_send(student, user, now),
            is_deducted=bool(now.late and self._policy and self._policy.deducts),
        )

    def _why_not(self, student: Standing, now: replies.Submission) -> str:
        if now.excused:
            return "They are excused in Canvas."
        if student.is_pending:
            return "An answer of theirs is not marked yet."
        if student.final is None:
            return "They have no mark." if student.handed_in else "They handed in nothing."
        if student.is_held_back:
            return str(student.doubts[0])
        uploads = {attachment.id for attachment in now.attachments or []}
        is_new = self._uploads is not None and not uploads <= self._uploads
        if is_new or (now.submitted_at and not student.handed_in):
            return "Canvas has newer work than was graded. Pull, and run the batch again."
        return self._doubt_about_lateness(student, now)

    def _doubt_about_lateness(self, student: Standing, now: replies.Submission) -> str:
        again = "Pull, and run the batch again."
        if not self._marks.canvas:
            again = "Correct late-policy.txt or extensions.csv, and run the batch again."
        if student.canvas_terms and student.canvas_terms != now.terms:
            return f"Their due date or late status has changed in Canvas. {again}"
        if student.is_penalised and not (now.late or student.submitted):  # The zip said LATE.
            return f"Canvas no longer has their work as late. {again}"
        if not (now.late and self._policy):
            return ""
        if student.is_penalised and self._policy.deducts:
            return (
                "Canvas's own late policy would deduct a second time, and has done so from any "
                f"mark that is posted already. {again}"
            )
        if self._marks.canvas_deducts and not self._policy.deducts:
            return f"Their lateness was left to Canvas, which has no late policy now. {again}"
        return ""

    def _whose(self, user: int, now: replies.Submission) -> str:
        """Empty if the mark in Canvas is ours to replace."""
        sent = self._journal.to(user)
        if any(_same(now.entered, ours) for ours in (sent.points, *sent.perhaps)):
            return ""
        if self._is_automatic(now):
            return ""
        if now.entered is None:
            return f"Somebody has removed the {mark(sent.points)} that was posted."
        if sent.points is None:
            return f"Canvas already has {mark(now.entered)}, which was not posted from here."
        return f"Somebody has changed the {mark(sent.points)} to {mark(now.entered)} in Canvas."

    def _is_automatic(self, now: replies.Submission) -> bool:
        """Canvas's own mark for missing work, which has since been handed in."""
        has_policy = self._policy and self._policy.missing_submission_deduction_enabled
        is_outdated = now.grade_matches_current_submission is False and now.entered is not None
        return bool(has_policy and is_outdated and now.grader_id is None)

    def _report_to_send(self, student: Standing, user: int, now: replies.Submission) -> str:
        """Each comment ends with its report's tag, so Canvas itself shows what has arrived."""
        tag = f"[report {student.report[:8]}]"
        texts = [one.comment or "" for one in now.submission_comments or []]
        last = next((text for text in reversed(texts) if "[report " in text), "")
        if tag in last or tag == self._journal.to(user).report:
            return ""
        return tag if self._with_reports and student.report else ""


def _same(one: float | None, other: float | None) -> bool:
    return one is other if one is None or other is None else abs(one - other) < 0.005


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
