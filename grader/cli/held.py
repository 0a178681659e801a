"""Prints the marks that are held, each under its doubt and the step that settles it."""

from collections.abc import Sequence

from grader.classroom.batch.holds import Hold
from grader.cli.output import say

_MOST_STUDENTS = 10  # under one doubt
_MOST_DOUBTS = 20


def say_holds(holds: Sequence[Hold], whole_list: str = "") -> None:
    """Long lists are cut short only if `whole_list` names a place that has all of them."""
    if not holds:
        return
    count = len({student.id for hold in holds for student, _ in hold.students})
    say(f"Held marks ({count}), which stay out of the LMS until these doubts are settled:")
    shown = holds[:_MOST_DOUBTS] if whole_list else holds
    for hold in shown:
        say(f"  {hold.doubt.why}")
        students = hold.students[:_MOST_STUDENTS] if whole_list else hold.students
        for student, detail in students:
            say(f"    {student}: {detail}" if detail else f"    {student}")
        if len(students) < len(hold.students):
            say(f"    … and {len(hold.students) - len(students)} more, in {whole_list}")
        say(f"  To settle it: {hold.doubt.remedy}")
        say()
    if len(shown) < len(holds):
        say(f"  … and {len(holds) - len(shown)} more doubts, in {whole_list}")
        say()
