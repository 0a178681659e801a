"""Posts a batch's marks and reports, one student at a time."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from grader.batch import marks
from grader.batch.store import manifest_of
from grader.batch.students import StudentFiles
from grader.canvas.client import CanvasError, Client
from grader.canvas.journal import Journal
from grader.canvas.plan import Planner, Step
from grader.errors import GradeError
from grader.report.words import points

_MOST_FAILURES_IN_A_ROW = 5


class Pusher:
    def __init__(self, client: Client, folder: Path, *, with_reports: bool) -> None:
        self._client = client
        self._folder = folder
        self._name = manifest_of(folder).assignment
        self.marks = marks.read(folder)
        self._refuse_if_out_of_date()
        self.assignment = client.assignment()
        self.policy = client.late_policy()
        self._journal = Journal(folder, str(client.address))
        self._planner = Planner(
            self.marks, self.assignment, self.policy, self._journal, with_reports=with_reports
        )
        self._submissions = submissions = client.submissions()
        self._teams = {
            tuple(team): self._planner.steps({user: submissions[user] for user in team})
            for team in self._planner.teams(submissions)
        }
        if not self._teams:
            raise GradeError(f"None of the students in {folder} is in that Canvas assignment.")
        self.steps = [step for steps in self._teams.values() for step in steps]
        self.steps += [
            Step(
                one,
                0,
                why_not=" ".join(map(str, one.doubts))
                or "Canvas lists no such student for this assignment.",
            )
            for one in self._planner.strangers(submissions)
        ]
        self.posted: list[Step] = []
        self.failed: list[Step] = []

    def _refuse_if_out_of_date(self) -> None:
        known, folder, address = self.marks, self._folder, str(self._client.address)
        if known.canvas and known.canvas != address:
            raise GradeError(f"The work in {folder} was pulled from {known.canvas}, not {address}.")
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
        """Notes what a run that was cut short did send, so that later changes to it are seen."""
        for step in self.steps:
            sent = self._journal.to(step.user)
            if step.now is not None and round(step.now, 2) in sent.perhaps:
                self._journal.note(step.user, round(step.now, 2), "", arrived=True)

    def run(self, advance: Callable[[], None]) -> None:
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

    def _post(self, planned: Step, team: tuple[int, ...]) -> None:
        user = planned.user
        comment = self._comment(planned) if planned.report else None
        # Somebody may have been marking while the question was on the screen.
        now = {member: self._client.submission(member) for member in team}
        step = next(step for step in self._planner.steps(now) if step.user == user)
        if step.why_not:
            self.failed.append(step)
            return
        mark, report = step.points if step.sends_mark else None, step.report if comment else ""
        reached = {member: "" for member in team if mark is not None} | {user: report}
        if mark is not None or report:
            for member, tag in reached.items():
                self._journal.note(member, mark, tag, arrived=False)
            self._client.post(user, mark, comment if report else None)
            for member, tag in reached.items():
                self._journal.note(member, mark, tag, arrived=True)
        self.posted.append(planned)

    def _comment(self, step: Step) -> dict[str, Any]:
        student = step.student
        content = StudentFiles(self._folder, student.folder).read_report(student.report)
        if content is None or student.final is None:
            raise CanvasError("The report has changed. Run the batch again.")
        file = self._client.upload(step.user, f"{self._name}-report.html", content)
        mark = f"{points(student.final)}/{points(self.marks.out_of)}"
        text = f"{self._name}: {mark}. Open the attached report in a browser. {step.report}"
        attempt = self._submissions[step.user].attempt
        return {"text_comment": text, "file_ids": [file]} | (
            {"attempt": attempt} if attempt else {}
        )
