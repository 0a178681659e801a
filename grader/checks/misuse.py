"""Explains an error in an author's code: its file and line, and what to write instead."""

import inspect
import os
import re
import traceback
from pathlib import Path

from grader.checks.assignment import Assignment
from grader.checks.case import Case
from grader.checks.draw import Draw
from grader.checks.expect import expect
from grader.checks.function import Function
from grader.checks.mistake import Mistake
from grader.checks.task import Task
from grader.checks.variable import Variable
from grader.errors import AuthorError


def blame(error: BaseException, *roots: Path, otherwise: str = "") -> str:
    """Return a message for an exception in an author's code, starting with its file and line.

    The line is the last in the traceback that is in one of the folders `roots`. If there is none,
    the text `otherwise` is shown as the location.
    """
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    message = str(error)
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno))
        message = error.msg
    folders = tuple(f"{root}{os.sep}" for root in roots)
    own = [(file, line) for file, line in places if file.startswith(folders)]
    where = "{}, line {}".format(*own[-1]) if own else otherwise
    advice = _keywords_taken(error) or _methods_had(error)
    is_explained = (
        advice or isinstance(error, AuthorError) or isinstance(getattr(error, "obj", 0), Case)
    )
    kind = "" if is_explained else type(error).__name__
    return ": ".join(filter(None, [where, kind, message])) + advice


def _methods_had(error: BaseException) -> str:
    """Return a hint that lists the valid methods, if an author misspelt one, or else "".

    This applies to an AttributeError on an Assignment, Task, Draw or Function.
    """
    owner = error.obj if isinstance(error, AttributeError) else None
    if not isinstance(owner, Assignment | Task | Variable | Draw | Function):
        return ""
    methods = inspect.getmembers(type(owner), inspect.isfunction)
    return f". It has: {', '.join(name for name, _ in methods if name[0] != '_')}"


def _keywords_taken(error: BaseException) -> str:
    """Return a sentence that lists an API function's parameters if it was called wrongly, or ""."""
    called = re.match(r"(?:(\w+)\.)?(\w+)\(\) (got an unexpected|missing|takes)", str(error))
    owners = {
        "Assignment": Assignment,
        "Task": Task,
        "Variable": Variable,
        "Draw": Draw,
        "Mistake": Mistake,
    }
    if not (isinstance(error, TypeError) and called):
        return ""
    function = expect if called[2] == "expect" else getattr(owners.get(called[1]), called[2], None)
    if not inspect.isfunction(function):
        return ""
    written = [
        f"{name}=" if parameter.kind is parameter.KEYWORD_ONLY else name
        for name, parameter in inspect.signature(function).parameters.items()
    ]
    return f". It takes: {', '.join(name for name in written if name != 'self')}"
