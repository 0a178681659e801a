"""One run of a batch, from the download to the files that the instructor uploads."""

from collections.abc import Callable
from contextlib import closing
from itertools import chain
from pathlib import Path

from grader.authoring.keys.private import out_of
from grader.checks import course, key
from grader.checks.assignment import Assignment
from grader.classroom.batch import (
    changes,
    feedback_zip,
    hand_marks,
    holds,
    instructions,
    journal,
    marks,
    outputs,
    sources,
)
from grader.classroom.batch.class_list import ClassList
from grader.classroom.batch.keys import KeyChooser, require_a_private_key
from grader.classroom.batch.machines import Machines
from grader.classroom.batch.marks import Change, Marks
from grader.classroom.batch.policy import Policy
from grader.classroom.batch.questioning import Questioning
from grader.classroom.batch.request import Request
from grader.classroom.batch.similar import Comparison
from grader.classroom.batch.store import Store
from grader.classroom.batch.students import folders_in
from grader.classroom.batch.tally import Tally
from grader.classroom.batch.upload import Upload
from grader.classroom.lms.cells import natural
from grader.classroom.review import database
from grader.classroom.review.intake import Intake
from grader.classroom.review.scoring import Scorer
from grader.errors import GradeError
from grader.files import digest, own_code, write
from grader.grading.grader import with_private_checks


class Batch:
    """Every input is read, and every slip in one reported, before any grading starts."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self.notices: list[str] = []
        self.written: list[Path] = []
        self.facts: list[str] = []
        self.changes: list[Change] = []
        self.assignment = course.load(request.assignment, Path.cwd())
        self._machines = Machines(request, self.assignment)
        if request.out.resolve() == request.input.resolve():
            raise GradeError("--out must be another folder than the input.")
        book = request.gradebook
        if book and book.resolve().parent == request.out.resolve() and book.match("upload-*"):
            raise GradeError("Give --gradebook a download from the LMS, not this batch's upload.")
        if request.key and request.public_key:
            raise GradeError("Give --key or --public-key, not both.")
        edits = instructions.digests(request.out)
        self.who = ClassList(request, self.assignment, self.notices.append)
        self._automatic = out_of(
            self.assignment, key.read(self.assignment, request.key, current=False)
        )
        total = round(self._automatic + self.assignment.points_by_hand, 6)
        self.comparison = self._comparison()
        self._policy = Policy(request.out, self.who, total, self.notices.append)
        self._store = Store(request.out, self.assignment.name)
        if not (request.key or request.public_key):
            require_a_private_key(self.assignment, self._store)
        self.marks = Marks(out_of=total, instructions=edits)
        self.tally = Tally(
            self.assignment,
            self.who,
            self._policy,
            self.marks,
            self.notices.append,
            regrade=request.regrade,
        )

    def _comparison(self) -> Comparison | None:
        request = self._request
        if request.no_similar and request.compare:
            raise GradeError("Give --compare or --no-similar, not both.")
        for path in request.compare:
            if path.resolve() in (request.input.resolve(), request.out.resolve()):
                raise GradeError(f"--compare is for another term's work, and {path} is this one's.")
        if request.no_similar:
            return None
        return Comparison(self.assignment, request.compare, self.notices.append)

    def run(self, advance: Callable[[], None]) -> None:
        self.tally.on_each, out = advance, self._request.out
        with self._store.opened(), self._machines:
            before = marks.fixed(out)
            with database.opened(out, create=True, counted=before.reviewed) as connection:
                chooser = KeyChooser(
                    self.assignment,
                    self._store,
                    lambda: self._machines.launcher,
                    self.notices.append,
                )
                self.marks.source_files = sources.note(self.assignment, chooser.solutions)
                chosen = chooser.choose(
                    self._request.key, is_public_wanted=self._request.public_key
                )
                whole = self._with_private_checks(chosen)
                self._note_sources(chosen)
                intake = hand_marks.begin(connection, whole, self.notices.append)
                questioning = Questioning(self._policy, chooser.doubt, before)
                self._grade(chosen, intake, Scorer(connection), questioning)
                upload = self._plan_upload(before)
                self.changes = changes.between(before, self.marks)
                self.marks.history = before.history + self.changes
                marks.save(out, self.marks)
                self.facts = self._facts(chosen)
                similar = self._write_similar(intake)
                self._write_outputs(whole, upload)
                self.written += similar

    def _with_private_checks(self, chosen: key.Key) -> Assignment:
        whole = with_private_checks(self.assignment, chosen)
        if whole.max_score != self._automatic:
            raise GradeError(
                f"This batch's key is out of {whole.max_score:g}, and the assignment is "
                f"out of {self._automatic:g}. Give a new private key with --key."
            )
        return whole

    def _grade(
        self, chosen: key.Key, intake: Intake, scorer: Scorer, questioning: Questioning
    ) -> None:
        """Grade whatever has changed, and bring every student's mark up to date."""
        request, students = self._request, self.who.students
        self.marks.reviewed = scorer.latest
        setting = f"{self.marks.sources} {request.no_search} {request.no_similar}"
        setting += self._machines.fingerprint
        queue = self.tally.changed_work(setting, intake, scorer, questioning)
        if first := next(queue, None):  # With nothing to grade, nothing is started.
            work = chain([first], queue)
            with closing(self._machines.grade(work, chosen, len(students))) as results:
                for graded in results:
                    self.tally.keep(graded)
        intake.keep_only({one.id for one in students if one.handed_in})

    def _plan_upload(self, before: Marks) -> Upload | None:
        """Add the doubts that need the whole class's marks, and choose the cells to fill."""
        students, book = self.who.students, self.who.gradebook
        self.marks.carry_on_from(before)
        upload = None
        if book:
            self.marks.canvas_column = book.canvas_id
            posted = journal.last_posted(self._request.out, book.canvas_id)
            upload = Upload(book, students, before, self.marks, posted)
            upload.question(self._policy, replaces=self._request.replace_marks)
        holds.question_shared_marks(students, self.marks)
        if upload:
            upload.fill(self.notices.append)
        return upload

    def _note_sources(self, chosen: key.Key) -> None:
        files = course.files_of(self.assignment)
        checks = {name: content for name, content in files.items() if not name.endswith(key.PUBLIC)}
        private = chosen.private.files if chosen.private else {}
        self.marks.sources = {
            "checks": digest(checks | private),
            "key": digest({"": key.dump(chosen)}),
            "grader": digest(own_code()),
        }
        self.marks.lms_deducts = bool(self._policy.deadlines.policy.lms_deducts)
        self.marks.has_late_policy = self._policy.deadlines.applies
        self.marks.canvas = self.who.pull.address if self.who.pull else ""
        self.marks.uploads = sorted(self.who.uploads) if self.who.layout == "canvas" else None

    def _facts(self, chosen: key.Key) -> list[str]:
        confinement = ", ".join(sorted(self.tally.summary.confinements - {""})) or "nothing was run"
        return [
            f"Layout: {self.who.layout}.",
            f"Key: private, with hidden cases, kept in {self._store.key_path.parent.name}/."
            if chosen.hidden
            else "Key: public, as you asked.",
            f"Confinement: {confinement}.",
            *self._policy.deadlines.facts(),
        ]

    def _write_similar(self, intake: Intake) -> list[Path]:
        page, teams = self._request.out / "similar.html", self.tally.one_of_each_team
        if self.comparison is None:
            if page.exists():
                self.notices.append("similar.csv and similar.html are from an earlier run.")
            return []
        profiles = intake.profiles()
        self.comparison.compare((teams[who], one) for who, one in profiles if who in teams)
        write(page, self.comparison.page(), private=True)
        table = self.comparison.table()
        return [self._store.write_table("similar.csv", table, self.notices.append), page]

    def _write_outputs(self, whole: Assignment, upload: Upload | None) -> None:
        out, source, notice = self._request.out, self._request.gradebook, self.notices.append
        if strangers := sorted(set(folders_in(out)) - set(self.who.folders.values())):
            notice(f"Left out, as they are not in this input: {', '.join(strangers)}.")
        tables = {"grades.csv": outputs.grades_csv(whole, self.marks)}
        if upload and source:
            tables[f"upload-{source.name}"] = upload.content()
            self.facts.append(upload.fact())
        for old in {path.name for path in out.glob("upload-*")} - tables.keys():
            self._store.withdraw_table(old, notice)
        self.written = [self._store.write_table(*table, notice) for table in tables.items()]
        has_feedback = feedback_zip.write(out, self.who, self.marks, notice)
        self.notices[:] = sorted(set(self.notices), key=natural)
        similar = len(self.comparison.groups) if self.comparison else None
        page = outputs.class_page(
            whole, self.marks, self.tally.summary, self.notices, self.facts, similar
        )
        write(out / "index.html", page, private=True)
        self.written += [out / "index.html", *[out / "feedback.zip"] * has_feedback]
