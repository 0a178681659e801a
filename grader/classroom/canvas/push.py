"""Posts a batch's marks and reports, one student at a time."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from grader.classroom.batch import marks
from grader.classroom.batch.changes import mark
from grader.classroom.batch.journal import Journal
from grader.classroom.batch.store import manifest_of
from grader.classroom.batch.students import StudentFiles
from grader.classroom.canvas import doubts
from grader.classroom.canvas.client import CanvasError, Client
from grader.classroom.canvas.plan import Planner, Step
from grader.errors import GradeError
from grader.grading.report.words import points

_MOST_FAILURES_IN_A_ROW = 5

Members = tuple[int, ...]  # the users whom one mark reaches together


class Pusher:
    def __init__(self, client: Client, folder: Path, *, with_reports: bool, replaces: bool) -> None:
        self._client = client
        self._folder = folder
        self._name = manifest_of(folder).assignment
        self.marks = marks.read(folder)
        self._refuse_another_assignment()
        self._refuse_if_out_of_date()
        self.assignment = client.assignment()
        self._journal = Journal(folder, str(client.address))
        self._planner = Planner(
            self.marks,
            self.assignment,
            client.late_policy(),
            self._journal,
            with_reports=with_reports,
            replaces=replaces,
        )
        self._submissions = client.submissions()
        self._refuse_other_work()
        self._teams: dict[Members, list[Step]] = {}
        self._group_ids = self._present_teams()
        for team in self._group_ids:
            if steps := self._planner.steps({user: self._submissions.get(user) for user in team}):
                self._teams[team] = steps
        if not self._teams:
            raise GradeError(f"None of the students in {folder} is in that Canvas assignment.")
        self.steps = [step for steps in self._teams.values() for step in steps]
        self.steps += self._planner.strangers(self._submissions)
        self.posted: list[Step] = []
        self.failed: list[Step] = []

    def _present_teams(self) -> dict[Members, int | None]:
        """Ask Canvas whom each mark would reach, and give the id of their group if they are one."""
        teams: dict[Members, int | None] = {}
        if self.assignment.has_one_mark_a_group:
            for group in self._client.groups(self.assignment):
                teams[group.members] = group.id
        grouped = {user for members in teams for user in members}
        return teams | {(user,): None for user in self._submissions if user not in grouped}

    def _refuse_another_assignment(self) -> None:
        known, folder, address = self.marks, self._folder, self._client.address
        if known.canvas and known.canvas != str(address):
            raise GradeError(f"The work in {folder} was pulled from {known.canvas}, not {address}.")
        if known.canvas_column not in ("", str(address.assignment)):
            raise GradeError(
                f"The gradebook's column in {folder} is for assignment {known.canvas_column}, and "
                f"this address is that of {address.assignment}."
            )

    def _refuse_other_work(self) -> None:
        """Canvas's zip does not name its assignment, but the numbers of its files do."""
        if self.marks.canvas or not self.marks.uploads:
            return
        files = {file.id for one in self._submissions.values() for file in one.attachments or []}
        if files.isdisjoint(self.marks.uploads):
            raise GradeError(
                f"'{self.assignment.name}' has none of the files that were graded in "
                f"{self._folder}. Check the address, or download the work again."
            )

    def _refuse_if_out_of_date(self) -> None:
        known, folder = self.marks, self._folder
        if edited := known.edited_since(folder):
            raise GradeError(
                f"Since the last batch, {edited[0]} has been edited. Run it again, and then push."
            )
        if not any(one.canvas_id for one in known.students.values()):
            raise GradeError(
                f"{folder} has no Canvas ids. Run the batch on a pull, on Canvas's zip, or with "
                "Canvas's gradebook."
            )
        for one in known.students.values():
            if one.report and not StudentFiles(folder, one.folder).read_report(one.report):
                raise GradeError(
                    f"The report of {one} is not the one that the last whole run wrote. Run the "
                    "batch again, and then push."
                )

    def settle(self) -> None:
        """Note what a run that was cut short did send, so that later changes to it are seen."""
        for step in self.steps:
            sent = self._journal.to(step.user)
            if step.now is not None and round(step.now, 2) in sent.perhaps:
                self._journal.note(step.user, round(step.now, 2), "", arrived=True)

    def run(self, advance: Callable[[], None]) -> None:
        self._refuse_if_out_of_date()  # The question may have been on the screen for a long time.
        failures_in_a_row = 0
        for team, steps in self._teams.items():
            for step in (step for step in steps if step.has_work):
                try:
                    self._post(step, team)
                    failures_in_a_row = 0
                except CanvasError as error:
                    self.failed.append(replace(step, why_not=str(error)))
                    failures_in_a_row += 1
                if failures_in_a_row == _MOST_FAILURES_IN_A_ROW:
                    return
                advance()

    def _post(self, planned: Step, team: Members) -> None:
        user = planned.user
        is_report_owed = planned.report and planned.report != self._journal.to(user).report
        comment = self._comment(planned) if is_report_owed else None
        # Look again, since somebody may be marking, or moving students, at this moment.
        if not self._is_still_a_team(team):
            self.failed.append(replace(planned, doubts=(doubts.GROUP_CHANGED,)))
            return
        now = {
            member: self._client.submission(member) if member in self._submissions else None
            for member in team
        }
        step = next(step for step in self._planner.steps(now) if step.user == user)
        if step.is_left_alone:
            self.failed.append(step)
            return
        if comment is None:
            step = replace(step, report="")
        if step.has_work:
            reached = [member for member, one in now.items() if one and not one.excused]
            self._send(step, comment if step.report else None, reached)
        self.posted.append(planned)

    def _is_still_a_team(self, team: Members) -> bool:
        if not self.assignment.has_one_mark_a_group:
            return True
        if (group := self._group_ids[team]) is None:
            return self._client.is_in_no_group(team[0], self.assignment)
        return self._client.members(group) == team

    def _send(self, step: Step, comment: dict[str, Any] | None, reached: list[int]) -> None:
        sent = step.points if step.sends_mark else None
        reports = dict.fromkeys(reached, step.report if step.is_for_the_group else "")
        reports[step.user] = step.report
        if comment and step.is_for_the_group:
            comment["group_comment"] = True  # SpeedGrader shows a group no other kind.
        for member, tag in reports.items():
            self._journal.note(member, sent, tag, arrived=False)
        changed = self._client.post(step.user, sent, comment)
        for member, tag in reports.items():
            self._journal.note(member, sent, tag, arrived=True)
        others = [user for user in changed if user in self._submissions and user not in reached]
        if sent is not None and others:
            theirs = ", ".join(
                f"{user} should have {self._mark_until_now(user)}" for user in others
            )
            raise GradeError(
                f"The push has stopped: Canvas gave the {mark(sent)} of {step.student} to others "
                f"too, whose group changed at that moment. In Canvas, user {theirs}. Set it to "
                "grade students individually, put those marks back, and pull again."
            )

    def _mark_until_now(self, user: int) -> str:
        posted = [step.points for step in self.posted if step.user == user]
        return mark(posted[0] if posted else self._submissions[user].entered)

    def _comment(self, step: Step) -> dict[str, Any]:
        student = step.student
        content = StudentFiles(self._folder, student.folder).read_report(student.report)
        if content is None or student.final is None:
            raise CanvasError("The report has changed. Run the batch again.")
        file = self._client.upload(step.user, f"{self._name}-report.html", content)
        score = f"{points(student.final)}/{points(self.marks.out_of)}"
        text = f"{self._name}: {score}. Open the attached report in a browser. {step.report}"
        comment = {"text_comment": text, "file_ids": [file]}
        if attempt := self._submissions[step.user].attempt:
            return comment | {"attempt": attempt}
        return comment
