"""Where a batch meets `grade review`: work goes in to be marked, and marks come out."""

import sqlite3
import sys
from pathlib import Path

from grader.authoring.solutions import solutions_folder
from grader.checks.assignment import Assignment
from grader.classroom.batch.record import Adjustment
from grader.classroom.lms.archive import Notice
from grader.classroom.review.intake import Intake
from grader.classroom.review.material import markables_of
from grader.classroom.review.scoring import Review
from grader.grading.answers.finding import Finder
from grader.grading.report import words
from grader.grading.report.words import points
from grader.submission.files import Submission


def begin(connection: sqlite3.Connection, assignment: Assignment, notice: Notice) -> Intake:
    intake = Intake(connection)
    command = f"{words.command('cd', Path.cwd())} && {words.command('grade', *sys.argv[1:])}"
    facts = {"assignment": assignment.name, "command": command.encode(errors="replace").decode()}
    intake.declare(markables_of(assignment, _model_answers(assignment)), facts, notice)
    return intake


def _model_answers(assignment: Assignment) -> dict[str, str]:
    """The author's own, in the reference's notebook or in a Markdown file beside it."""
    if not (assignment.questions and (folder := solutions_folder(assignment, Path.cwd()))):
        return {}
    found = Finder(assignment).answers(Submission("", (f"{assignment.name}.ipynb",), folder))
    return {name: answer.text for name, answer in found.items() if not answer.is_stray}


def steps(review: Review, raw: float, bonus: float) -> tuple[list[Adjustment], float]:
    """From the checks' mark to the markers'; and the bonus, as they left it."""
    made, mark = [], raw
    for function in review.functions:
        if function.change and function.extra:
            bonus = round(bonus + function.change, 6)
            reason = f"{function.name}: {function.change:+g} from a marker, toward the bonus"
            made.append(Adjustment(reason, mark))
        elif function.change:
            mark = round(mark + function.change, 6)
            made.append(Adjustment(f"{function.name}: {function.change:+g} from a marker", mark))
    if review.answers:
        earned = sum(answer.score or 0 for answer in review.answers)
        most = sum(answer.max_score for answer in review.answers)
        reason = f"Answers, marked by a person: {points(earned)} of {points(most)}"
        made.append(Adjustment(reason, round(mark + earned, 6)))
    return made, bonus
