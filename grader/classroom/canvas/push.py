"""Posts a batch's marks and reports to Canvas, one student at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from grader.classroom.batch import marks
from grader.classroom.batch.changes import points_or_none
from grader.classroom.batch.store import locked, manifest_of
from grader.classroom.batch.student_results import StudentFiles
from grader.classroom.canvas.api import Submission
from grader.classroom.canvas.client import CanvasError, Client
from grader.classroom.canvas.journal import Journal
from grader.classroom.canvas.plan import GROUP_CHANGED, Planner, Posting
from grader.classroom.lms.cells import natural
from grader.errors import GradeError
from grader.grading.report.words import points

_MOST_FAILURES_IN_A_ROW = 5

Members = tuple[int, ...]  # the users whom one mark reaches together


class Pusher:
    """Sends the marks and reports in a results folder to Canvas.

    The constructor only reads from Canvas, and plans what to send for each student. Nothing is sent
    until `run` is called.
    """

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
        self._teams: dict[Members, list[Posting]] = {}
        self._group_ids = self._present_teams()
        for team in self._group_ids:
            if postings := self._planner.postings(
                {user: self._submissions.get(user) for user in team}
            ):
                self._teams[team] = postings
        if not self._teams:
            raise GradeError(f"None of the students in {folder} is in that Canvas assignment.")
        self.postings = [posting for postings in self._teams.values() for posting in postings]
        self.postings += self._planner.strangers(self._submissions)
        self.postings.sort(key=lambda posting: natural(posting.student.id))
        self.waiting = [posting for posting in self.postings if posting.has_work]
        self.posted: list[Posting] = []
        self.failed: list[Posting] = []

    def _present_teams(self) -> dict[Members, int | None]:
        """Ask Canvas which students now share a mark, and return {tuple of user ids: group id}.

        A student who is marked alone appears as `(user,): None`.
        """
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
        """Raise GradeError if none of the graded files was handed in to this Canvas assignment.

        A zip from Canvas does not name its assignment, so the files' Canvas ids are compared
        instead.
        """
        if self.marks.canvas or not self.marks.uploads:
            return
        files: set[int] = set()
        for submission in self._submissions.values():
            files.update(file.id for file in submission.attachments or [])
        if files.isdisjoint(self.marks.uploads):
            raise GradeError(
                f"'{self.assignment.name}' has none of the files that were graded in "
                f"{self._folder}. Check the address, or download the work again."
            )

    def _refuse_if_out_of_date(self) -> None:
        """Raise GradeError if the batch has to be run again before its marks can be posted."""
        known, folder = self.marks, self._folder
        if edited := known.edited_since(folder):
            raise GradeError(
                f"Since the last batch, {edited[0]} has been edited. Run it again, and then push."
            )
        if not any(student.canvas_id for student in known.students.values()):
            raise GradeError(
                f"{folder} has no Canvas ids. Run the batch on a pull, on Canvas's zip, or with "
                "Canvas's gradebook."
            )
        for student in known.students.values():
            if student.report and not StudentFiles(folder, student.folder).read_report(
                student.report
            ):
                raise GradeError(
                    f"The report of {student} is not the one that the last whole run wrote. Run "
                    "the batch again, and then push."
                )

    def note_arrivals(self) -> None:
        """Record which marks reached Canvas during an earlier upload that was interrupted.

        A later upload can then notice if somebody changes one of those marks in Canvas.
        """
        for posting in self.postings:
            sent = self._journal.to(posting.user)
            if posting.now is not None and round(posting.now, 2) in sent.perhaps:
                self._journal.note(posting.user, round(posting.now, 2), "", arrived=True)

    def run(self, advance: Callable[[], None]) -> None:
        """Send the planned marks and reports to Canvas, calling `advance` after each student.

        Each student's outcome is added to `self.posted` or `self.failed`. Sending stops early after
        several failures in a row.
        """
        self._refuse_if_out_of_date()  # The question may have been on the screen for a long time.
        failures_in_a_row = 0
        for team, postings in self._teams.items():
            for posting in (posting for posting in postings if posting.has_work):
                try:
                    self._post(posting, team)
                    failures_in_a_row = 0
                except CanvasError as error:
                    self.failed.append(replace(posting, why_not=str(error)))
                    failures_in_a_row += 1
                if failures_in_a_row == _MOST_FAILURES_IN_A_ROW:
                    return
                advance()

    def _post(self, planned: Posting, team: Members) -> None:
        """Send one student's mark and report, after checking again in Canvas that it is safe to.

        `team` has the ids of the users who share the mark. The outcome is recorded in `self.posted`
        or `self.failed`.
        """
        user = planned.user
        is_report_owed = planned.report and planned.report != self._journal.to(user).report
        comment = self._comment(planned) if is_report_owed else None
        # Look again, since somebody may be marking, or moving students, at this moment.
        if not self._is_still_a_team(team):
            self.failed.append(replace(planned, doubts=(GROUP_CHANGED,)))
            return
        now: dict[int, Submission | None] = dict.fromkeys(team)
        for member in team:
            if member in self._submissions:
                now[member] = self._client.submission(member)
        posting = next(posting for posting in self._planner.postings(now) if posting.user == user)
        if posting.is_left_alone:
            self.failed.append(posting)
            return
        if comment is None:
            posting = replace(posting, report="")
        if posting.has_work:
            reached = [
                member
                for member, submission in now.items()
                if submission and not submission.excused
            ]
            self._send(posting, comment if posting.report else None, reached)
        self.posted.append(planned)

    def _is_still_a_team(self, team: Members) -> bool:
        if not self.assignment.has_one_mark_a_group:
            return True
        if (group := self._group_ids[team]) is None:
            return self._client.is_in_no_group(team[0], self.assignment)
        return self._client.members(group) == team

    def _send(self, posting: Posting, comment: dict[str, Any] | None, reached: list[int]) -> None:
        """Send one student's mark or comment to Canvas, and log it before and after sending.

        `reached` has the ids of the users who should get the mark, such as a group's members. Raise
        GradeError if Canvas gives the mark to any other student.
        """
        sent = posting.points if posting.sends_mark else None
        reports = dict.fromkeys(reached, posting.report if posting.is_for_the_group else "")
        reports[posting.user] = posting.report
        if comment and posting.is_for_the_group:
            comment["group_comment"] = True  # SpeedGrader shows a group no other kind.
        for member, tag in reports.items():
            self._journal.note(member, sent, tag, arrived=False)
        changed = self._client.post(posting.user, sent, comment)
        for member, tag in reports.items():
            self._journal.note(member, sent, tag, arrived=True)
        others = [user for user in changed if user in self._submissions and user not in reached]
        if sent is not None and others:
            theirs = ", ".join(
                f"{user} should have {self._mark_until_now(user)}" for user in others
            )
            raise GradeError(
                f"The push has stopped: Canvas gave the {points(sent)} of {posting.student} to "
                f"others too, whose group changed at that moment. In Canvas, user {theirs}. Set it "
                "to grade students individually, put those marks back, and pull again."
            )

    def _mark_until_now(self, user: int) -> str:
        """Return, as text, the mark that a Canvas user had before it was overwritten by accident.

        That is the mark posted for them earlier in this run, or else the one that Canvas already
        had.
        """
        posted = [posting.points for posting in self.posted if posting.user == user]
        return points_or_none(posted[0] if posted else self._submissions[user].entered)

    def _comment(self, posting: Posting) -> dict[str, Any]:
        """Upload a student's report, and return the comment that attaches it."""
        student = posting.student
        content = StudentFiles(self._folder, student.folder).read_report(student.report)
        if content is None or student.final is None:
            raise CanvasError("The report has changed. Run the batch again.")
        file = self._client.upload(posting.user, f"{self._name}-report.html", content)
        score = f"{points(student.final)}/{points(self.marks.out_of)}"
        text = f"{self._name}: {score}. Open the attached report in a browser. {posting.report}"
        comment = {"text_comment": text, "file_ids": [file]}
        if attempt := self._submissions[posting.user].attempt:
            return comment | {"attempt": attempt}
        return comment


@contextmanager
def prepared(
    client: Client, folder: Path, *, with_reports: bool, replaces: bool
) -> Iterator[Pusher]:
    """Lock the results folder until the `with` block ends, and provide a `Pusher` for it.

    If `with_reports` is true, it will send reports too. If `replaces` is true, it will overwrite
    marks that somebody else entered in Canvas.
    """
    manifest_of(folder)  # This refuses a folder that holds no results.
    with locked(folder):
        yield Pusher(client, folder, with_reports=with_reports, replaces=replaces)
