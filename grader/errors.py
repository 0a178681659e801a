"""The errors that stop a command early."""

import os
import sys


def trace(error: BaseException) -> None:
    """Print an error's traceback, if the environment variable GRADE_DEBUG is set."""
    if os.environ.get("GRADE_DEBUG"):
        sys.__excepthook__(type(error), error, error.__traceback__)


class GradeError(Exception):
    """A command was used wrongly, or its input cannot be read. The exit status is 2."""


class GraderFault(Exception):
    """The grader itself failed, which must never become a student's zero. The exit status is 3."""


class AuthorError(TypeError, ValueError):
    """An author misused the API. The message says what to write instead."""
