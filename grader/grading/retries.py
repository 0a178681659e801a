"""Grades work whose mark will last, so that no passing fault of the machine's decides it."""

from functools import partial

from grader.grading.grader import Examined, Grader
from grader.runner.machine import with_retries
from grader.submission.files import Submission


def examine_for_good(grader: Grader, submission: Submission) -> Examined:
    """Raises MachineFault if the machine keeps failing."""
    examine = partial(grader.examine, submission)
    examined = with_retries(examine)
    if examined.session.runner.suspected:
        # A trial found nothing wrong, but a shortage may have passed by then. What happens a
        # second time on a sound machine is the student's own doing.
        return with_retries(examine)
    return examined
