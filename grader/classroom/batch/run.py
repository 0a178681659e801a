"""Runs a batch from start to end: from the LMS's download to the files that go back to it."""

import sqlite3
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from itertools import chain
from pathlib import Path

from grader.authoring.keys.private import out_of
from grader.authoring.solutions import solutions_folder
from grader.checks import course, imported, key
from grader.checks.assignment import Assignment
from grader.classroom.batch import changes, instructions, marks, outputs
from grader.classroom.batch.class_list import ClassList
from grader.classroom.batch.doubts import DoubtFinder, hold_uneven_groups
from grader.classroom.batch.instructions import BatchOptions
from grader.classroom.batch.keys import KeyChooser, require_a_private_key
from grader.classroom.batch.machines import Machines
from grader.classroom.batch.marks import Change, Marks
from grader.classroom.batch.policy import Policy
from grader.classroom.batch.similar import Comparison
from grader.classroom.batch.store import ResultsFolder
from grader.classroom.batch.student_results import folders_in
from grader.classroom.batch.summary import Summary
from grader.classroom.batch.tally import Tally
from grader.classroom.batch.upload import Upload
from grader.classroom.canvas import journal
from grader.classroom.doubt import Doubt, Notice, Notify
from grader.classroom.lms.cells import natural
from grader.classroom.review import database
from grader.classroom.review.intake import Intake
from grader.classroom.review.material import markables_of
from grader.classroom.review.scoring import Scorer
from grader.decoding import without_surrogates
from grader.errors import GradeError
from grader.files import digest, own_code, write
from grader.grading.answers.finding import Finder
from grader.grading.grader import with_private_checks
from grader.grading.report import words
from grader.submission.files import Submission


class Batch:
    """One run of `grade batch`, which grades a whole class.

    The constructor reads the download and the class list, and `run` does the rest. Mistakes in any
    input are reported before grading starts.
    """

    def __init__(self, options: BatchOptions) -> None:
        self._options = options
        self._notices: set[Notice] = set()
        self._notify = self._notices.add
        self.written: list[Path] = []
        self.facts: list[str] = []  # lines of the summary, about how the class was graded
        self.changes: list[Change] = []
        self.newly_graded = 0
        self.assignment = course.load(options.assignment, Path.cwd())
        self._machines = Machines(options, self.assignment)
        _refuse_conflicts(options)
        edits = instructions.digests(options.out)
        self.class_list = ClassList(options, self.assignment, self._notify)
        any_key = key.read(self.assignment, options.key, current=False)
        self._points_from_checks = out_of(self.assignment, any_key)
        total = round(self._points_from_checks + self.assignment.points_by_hand, 6)
        self.marks = Marks(out_of=total, instructions=edits)
        self.comparison = None
        if not options.no_similar:
            self.comparison = Comparison(self.assignment, options.compare, self._notify)
        self._folder = ResultsFolder(options.out, self.assignment.name)
        if not (options.key or options.public_key):
            require_a_private_key(self.assignment, self._folder)

    def run(self, advance: Callable[[], None]) -> None:
        """Grade the class and write the results, calling `advance` after each student."""
        out, class_list, notify = self._options.out, self.class_list, self._notify
        with self._folder.opened(), self._machines:
            before = marks.read_and_keep(out)
            policy = Policy(out, class_list, self.marks.out_of, before.everyone_so_far(), notify)
            doubt_finder = DoubtFinder(out, class_list, policy, before, notify)
            with database.opened(out, create=True, counted=before.reviewed) as connection:
                chosen, key_doubt = self._choose_key()
                whole = self._with_private_checks(chosen)
                self._note_sources(chosen, policy)
                tally = Tally(
                    self.assignment,
                    class_list,
                    policy,
                    doubt_finder,
                    key_doubt,
                    _begin_intake(connection, whole, notify),
                    Scorer(connection),
                    self.marks,
                    self._setting(),
                    self._options.regrade,
                    notify,
                    advance,
                )
                self._grade(tally, chosen)
                self.marks.carry_on_from(before)
                upload = self._plan_upload(policy, before)
                self.changes = changes.between(before, self.marks, policy.whole_overrides())
                self.marks.history = before.history + self.changes
                marks.save(out, self.marks)
                self.facts = [*self._facts(chosen, tally.summary), *policy.deadlines.facts()]
                similar = self._write_similar(tally)
                self._write_outputs(whole, upload, tally.summary)
                self.written += similar

    def notices(self, *, rarest_first: bool = False) -> list[str]:
        """List this run's messages to the instructor, in alphabetical order.

        With `rarest_first`, messages of the rarest kinds come first, so that they are still shown
        if the list is cut short.
        """
        ordered = sorted(self._notices, key=lambda notice: natural(notice.text))
        if rarest_first:
            counts = Counter(notice.code for notice in ordered)
            ordered.sort(key=lambda notice: counts[notice.code])
        return [notice.text for notice in ordered]

    def _choose_key(self) -> tuple[key.Key, Doubt | None]:
        """Return the key to grade with, and the doubt about it if it is stale."""
        local, options = self._machines.local, self._options
        chooser = KeyChooser(self.assignment, self._folder, lambda: local.launcher, self._notify)
        self.marks.source_files = marks.note_source_files(self.assignment, chooser.solutions)
        chosen = chooser.choose(options.key, is_public_wanted=options.public_key)
        return chosen, chooser.doubt

    def _with_private_checks(self, chosen: key.Key) -> Assignment:
        """Return the assignment with the private checks from the key `chosen` added.

        Raise GradeError if the checks' points do not then add up to the expected total.
        """
        whole = with_private_checks(self.assignment, chosen)
        if whole.max_score != self._points_from_checks:
            raise GradeError(
                f"This batch's key is out of {whole.max_score:g}, and the assignment is "
                f"out of {self._points_from_checks:g}. Give a new private key with --key."
            )
        return whole

    def _note_sources(self, chosen: key.Key, policy: Policy) -> None:
        """Record in `self.marks` what the marks were based on, for later runs and for Canvas.

        This includes hashes of the checks, the key and the grader's code, whether the LMS applies
        the late penalty itself, and which Canvas assignment the submissions came from.
        """
        files, class_list = course.files_of(self.assignment), self.class_list
        checks = {name: content for name, content in files.items() if not name.endswith(key.PUBLIC)}
        private = chosen.private.files if chosen.private else {}
        self.marks.sources = {
            "checks": digest(checks | private),
            "key": digest({"": key.dump(chosen)}),
            "grader": digest(own_code()),
        }
        self.marks.lms_deducts = bool(policy.deadlines.policy.lms_deducts)
        self.marks.has_late_policy = policy.deadlines.applies
        self.marks.canvas = class_list.pull.address if class_list.pull else ""
        self.marks.uploads = sorted(class_list.uploads) if class_list.layout == "canvas" else None

    def _setting(self) -> str:
        """Return a string that identifies everything besides the work that can affect a result.

        That is the checks, the key, the grader's code, the relevant command-line flags and the
        machine. A stored result is reused only if this string and the student's files are
        unchanged.
        """
        flags = f"{self._options.no_search} {self._options.no_similar}"
        return f"{self.marks.sources} {flags}{self._machines.fingerprint}"

    def _grade(self, tally: Tally, chosen: key.Key) -> None:
        """Grade each submission that has no up-to-date result, and update every student's mark."""
        students = self.class_list.students
        self.marks.reviewed = tally.scorer.latest
        queue = tally.changed_work()
        if first := next(queue, None):  # With nothing to grade, nothing is started.
            work = chain([first], queue)
            with closing(self._machines.grade(work, chosen, len(students))) as results:
                for graded in results:
                    tally.keep(graded)
        tally.intake.keep_only({student.id for student in students if student.handed_in})
        self.newly_graded = tally.newly_graded

    def _plan_upload(self, policy: Policy, before: Marks) -> Upload | None:
        """Prepare the file of marks to upload to the gradebook. Return None without a gradebook.

        A mark is held back if it would overwrite one that somebody else entered, or if the members
        of its Canvas group have different marks. `before` has the marks from the previous run.
        """
        students, book = self.class_list.students, self.class_list.gradebook
        upload = None
        if book:
            self.marks.canvas_column = book.canvas_id
            posted = journal.last_posted(self._options.out, book.canvas_id)
            upload = Upload(book, students, before, self.marks, posted)
            upload.add_doubts(policy, replaces=self._options.replace_marks)
        hold_uneven_groups(students, self.marks)
        if upload:
            upload.fill(self._notify)
        return upload

    def _facts(self, chosen: key.Key, summary: Summary) -> list[str]:
        """Return lines for the instructor that say how the class was graded.

        They name the download's format, the key (public or private) and the sandbox's restrictions.
        """
        which_key = "public, as you asked"
        if chosen.is_private:
            which_key = f"private, with hidden cases, kept in {self._folder.key_path.parent.name}/"
        confinement = ", ".join(sorted(summary.confinements - {""})) or "nothing was run"
        return [
            f"Layout: {self.class_list.layout}.",
            f"Key: {which_key}.",
            f"Confinement: {confinement}.",
        ]

    def _write_similar(self, tally: Tally) -> list[Path]:
        """Compare the class's work, write similar.csv and similar.html, and return their paths."""
        page, teams = self._options.out / "similar.html", tally.one_of_each_team
        if self.comparison is None:
            if page.exists():
                text = "similar.csv and similar.html are from an earlier run."
                self._notify(Notice("stale_similar", text))
            return []
        profiles = tally.intake.profiles()
        self.comparison.compare((teams[who], profile) for who, profile in profiles if who in teams)
        write(page, self.comparison.page(self.marks), private=True)
        table = self._folder.write_table("similar.csv", self.comparison.table(), self._notify)
        return [table, page]

    def _write_outputs(self, whole: Assignment, upload: Upload | None, summary: Summary) -> None:
        """Write grades.csv, feedback.zip, index.html and the file of marks to upload to the LMS.

        `whole` is the assignment with its private checks included.
        """
        out, gradebook, notify = self._options.out, self._options.gradebook, self._notify
        if strangers := sorted(set(folders_in(out)) - set(self.class_list.folders.values())):
            text = f"Left out, as they are not in this input: {', '.join(strangers)}."
            notify(Notice("not_in_input", text))
        tables = {"grades.csv": outputs.grades_csv(whole, self.marks)}
        if upload and gradebook:
            tables[f"upload-{gradebook.name}"] = upload.content()
            self.facts.append(upload.fact())
        for old in {path.name for path in out.glob("upload-*")} - tables.keys():
            self._folder.withdraw_table(old, notify)
        for name, content in tables.items():
            self.written.append(self._folder.write_table(name, content, notify))
        has_feedback = outputs.write_feedback_zip(out, self.class_list, self.marks, notify)
        similar = len(self.comparison.groups) if self.comparison else None
        page = outputs.class_page(whole, self.marks, summary, self.notices(), self.facts, similar)
        write(out / "index.html", page, private=True)
        self.written.append(out / "index.html")
        if has_feedback:
            self.written.append(out / "feedback.zip")


def _refuse_conflicts(options: BatchOptions) -> None:
    """Raise GradeError if the options contradict each other."""
    source, out, book = options.input.resolve(), options.out.resolve(), options.gradebook
    if out == source:
        raise GradeError("--out must be another folder than the input.")
    if book and book.resolve().parent == out and book.match("upload-*"):
        raise GradeError("Give --gradebook a download from the LMS, not this batch's upload.")
    if book and options.roster:
        raise GradeError("Give --gradebook or --roster, not both: either is the class list.")
    if options.key and options.public_key:
        raise GradeError("Give --key or --public-key, not both.")
    if options.no_similar and options.compare:
        raise GradeError("Give --compare or --no-similar, not both.")
    for path in options.compare:
        if path.resolve() in (source, out):
            raise GradeError(f"--compare is for another term's work, and {path} is this one's.")


def _begin_intake(connection: sqlite3.Connection, assignment: Assignment, notify: Notify) -> Intake:
    """Record in the markers' database what can be marked by hand in this assignment.

    Return the `Intake` through which students' submissions are added to that database.
    """
    intake = Intake(connection)
    command = f"{words.command('cd', Path.cwd())} && {words.command('grade', *sys.argv[1:])}"
    facts = {"assignment": assignment.name, "command": without_surrogates(command)}
    markables = markables_of(assignment, _model_answers(assignment))
    intake.declare(markables, facts, lambda text: notify(Notice("marking", text)))
    return intake


def _model_answers(assignment: Assignment) -> dict[str, str]:
    """Return the author's answers, from the reference's notebook or a Markdown file beside it."""
    if not (assignment.questions and (folder := solutions_folder(assignment, Path.cwd()))):
        return {}
    found = Finder(assignment).answers(Submission("", (f"{assignment.name}.ipynb",), folder))
    answers = {name: answer.text for name, answer in found.items() if not answer.is_stray}
    if (folder / course.FOLDER / imported.FILE).is_file():
        answers |= imported.read(folder / course.FOLDER).model_answers
    return answers
