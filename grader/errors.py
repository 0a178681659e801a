"""The ways in which a command stops early."""

import os
import sys


def trace(error: BaseException) -> None:
    """Show a traceback to whoever has asked for them."""
    if os.environ.get("GRADE_DEBUG"):
        sys.__excepthook__(type(error), error, error.__traceback__)


class GradeError(Exception):
    """A wrong call or an unreadable input, explained in one line. Exit status 2."""


class GraderFault(Exception):
    """A fault of the grader's own, which must never become a student's zero. Exit status 3."""


class AuthorError(TypeError, ValueError):
    """An author's misuse of the API. The message says what to write instead."""
