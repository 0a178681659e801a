"""Declares every command and flag, and names the function that handles each command."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from grader.errors import GradeError
from grader.version import __version__

COMMANDS = {
    "init": "write an assignment's stub, handout and data here",
    "debug": "step through your failing call, or write it as a script",
    "list": "list the assignments",
    "tour": "grade a made-up class, and show its class page and marking pages",
    "batch": "grade a class, from a folder or the LMS's zip",
    "show": "explain one student's mark in a batch's results",
    "review": "serve the pages on which people mark answers, and comment on code",
    "canvas": "pull an assignment's submissions from Canvas, or push marks and reports",
    "new": "start a new assignment",
    "import": "make an assignment from an Otter or nbgrader master notebook",
    "key": "build an assignment's key from its solutions",
    "validate": "prove that an assignment's checks are right",
    "release": "write what students get for an assignment of your own",
    "export": "write an autograder for Gradescope",
}
_MODULES = {
    "init": "student",
    "list": "student",
    "debug": "student",
    "batch": "instructor",
    "show": "instructor",
    "review": "review",
    "tour": "tour",
    "import": "importing",
}
_REPLACE = "replace marks in the LMS that did not come from these results"
_WORK = "a .py, an .ipynb or a folder (default: found here)"


class _Parser(argparse.ArgumentParser):
    """An argument parser that raises GradeError, where the usual one prints its usage and exits."""

    def error(self, message: str) -> NoReturn:
        raise GradeError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def parse(argv: list[str]) -> argparse.Namespace:
    """Parse a command line. The result's `handler` names the function to run, as "module:name"."""
    if argv and argv[0] in COMMANDS:
        if argv[0] == "canvas":
            return _canvas().parse_args(argv[1:])
        return _command(argv[0]).parse_intermixed_args(argv[1:])
    return _grade().parse_intermixed_args(argv or ["--help"])


def _grade() -> _Parser:
    """Build the parser for `grade NAME`."""
    parser = _Parser(
        prog="grade",
        description="Grade your work on an assignment, such as: grade ex2",
        epilog="other commands:\n"
        + "\n".join(f"  grade {c:10}{text}" for c, text in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(handler="student:grade")
    add = parser.add_argument
    add("assignment", help="such as ex2")
    add("path", nargs="?", type=Path, help=_WORK)
    add("--only", metavar="FUNCTION", action="append", help="grade this one; may be repeated")
    add("--watch", action="store_true", help="grade again whenever you save")
    add("--open", action="store_true", help="open the report in a browser")
    add("--report", metavar="FILE", type=Path, help="where to write it (default: NAME-report.html)")
    add("--json", action="store_true", help="print the result as JSON, and nothing else")
    add("--junit", metavar="FILE", type=Path, help="also write JUnit XML")
    add("--key", metavar="FILE", type=Path, help="grade with this key, not the public one")
    add("--version", action="version", version=f"grade {__version__}")
    return parser


def _command(name: str) -> _Parser:
    """Build the parser for one of COMMANDS, other than `canvas`."""
    parser = _Parser(prog=f"grade {name}", description=COMMANDS[name])
    add = parser.add_argument
    module = _MODULES.get(name, "author")
    parser.set_defaults(handler=f"{module}:run_{name}")
    _add_positionals(name, add)
    if name == "init":
        add("--notebook", action="store_true", help="write the stub as a Jupyter notebook")
    elif name == "debug":
        add("path", nargs="?", type=Path, help=_WORK)
        add("--only", metavar="FUNCTION", action="append", help="take this function's failure")
        add("--write", metavar="FILE", type=Path, help="save it as a script for an IDE or pytest")
    elif name == "new":
        add("--from", dest="source", metavar="FOLDER", type=Path, help="fork this assignment")
    elif name == "key":
        add("--private", metavar="FILE", type=Path, help="write a new key with hidden cases here")
        add("--seed", help="for the hidden cases (default: a random secret)")
    elif name == "validate":
        add("--seeds", metavar="N", type=_at_least(0), default=2, help="fresh sets of cases (2)")
        add("--mutate", action="store_true", help="also try small changes to the reference")
        add("--junit", metavar="FILE", type=Path, help="also write JUnit XML")
    elif name == "release":
        add("--out", metavar="DIR", type=Path, help="default: NAME-release")
        add(
            "--host", metavar="ADDRESS", help="the HTTPS address or folder that students fetch from"
        )
    elif name == "export":
        add("--out", metavar="FILE", type=Path, help="default: NAME-gradescope.zip")
        add("--key", metavar="FILE", type=Path, help="use this private key, not a new one")
    elif name == "batch":
        _add_for_batch(add)
    elif name == "review":
        _add_for_review(add)
    return parser


def _add_positionals(name: str, add: Callable[..., object]) -> None:
    if name == "export":
        add("platform", choices=["gradescope"])
    if name in ("key", "validate"):
        add("assignments", nargs="*", metavar="assignment", help="default: all of the course's")
    elif name in ("show", "review"):
        add("results", type=Path, help="the folder that `grade batch` wrote")
    elif name == "import":
        add("notebook", type=Path, help="the master or source notebook, with its solutions")
        add("--name", help="for the assignment (default: the notebook's)")
    elif name == "tour":
        add(
            "folder", nargs="?", type=Path, default=Path("tour"), help="to write in (default: tour)"
        )
        add("--port", metavar="N", type=_at_least(0), default=0, help="default: any free one")
    elif name != "list":
        add("assignment")
    if name == "show":
        add("student", nargs="+", help="an id, an email or a full name")


def _canvas() -> argparse.ArgumentParser:
    """Build the parser for `grade canvas pull` and `grade canvas push`."""
    token = "Your access token is read from the environment variable CANVAS_TOKEN."
    address = "the assignment's page, such as https://canvas.example.edu/courses/12/assignments/34"
    parser = _Parser(prog="grade canvas", description=COMMANDS["canvas"], epilog=token)
    actions = parser.add_subparsers(required=True, metavar="{pull,push}")
    text = "fetch the submissions, with their times, groups and due dates"
    pull = actions.add_parser("pull", help=text, description=text, epilog=token)
    pull.set_defaults(handler="canvas:run_pull")
    pull.add_argument("address", help=address)
    pull.add_argument("--out", metavar="DIR", type=Path, required=True, help="where they go")
    text = "show what would change, ask, and then post marks and reports"
    push = actions.add_parser("push", help=text, description=text, epilog=token)
    push.set_defaults(handler="canvas:run_push")
    add = push.add_argument
    add("results", type=Path, help="the folder that `grade batch` wrote")
    add("address", help=address)
    add("--yes", action="store_true", help="post without asking")
    add("--dry-run", action="store_true", help="only show what would change")
    add("--replace-marks", action="store_true", help=_REPLACE)
    add("--no-reports", action="store_true", help="post the marks alone")
    return parser


def _add_for_batch(add: Callable[..., object]) -> None:
    add("input", type=Path, help="a folder or a zip of submissions")
    add("--out", metavar="DIR", type=Path, required=True, help="where the results go")
    add(
        "--gradebook",
        metavar="FILE",
        type=Path,
        help="write an upload for this gradebook from the LMS",
    )
    add("--roster", metavar="FILE", type=Path, help="a class list, if you give no gradebook")
    add("--column", metavar="TEXT", help="the gradebook's column for this assignment")
    add(
        "--points",
        metavar="N",
        type=float,
        help="what that column is out of, if it does not say",
    )
    add(
        "--layout",
        type=str.lower,
        choices=["plain", "blackboard", "brightspace", "canvas", "gradescope", "moodle"],
        help="how the input is laid out (default: recognised)",
    )
    add("--key", metavar="FILE", type=Path, help="use this private key, not a new one")
    add("--public-key", action="store_true", help="use the key that students have")
    add("--replace-marks", action="store_true", help=_REPLACE)
    add("--jobs", metavar="N", type=_at_least(1), help="students at a time (default: all cores)")
    add("--scheduler", metavar="ADDRESS", help="grade on this Dask cluster")
    add("--regrade", action="store_true", help="grade unchanged submissions too")
    add("--no-search", action="store_true", help="do not look for the faulty lines")
    earlier = "also look for similar work in an earlier term's download or results; may be repeated"
    add("--compare", metavar="PATH", type=Path, action="append", default=[], help=earlier)
    add("--no-similar", action="store_true", help="do not look for similar work")
    add("--no-sandbox", action="store_true", help="run student code without confining it")


def _add_for_review(add: Callable[..., object]) -> None:
    who = "print a link for this marker; may be repeated (default: the same as last time, or you)"
    add("--marker", metavar="NAME", action="append", help=who)
    add("--new-links", action="store_true", help="stop all earlier links from working")
    add("--port", metavar="N", type=_at_least(0), default=8765, help="8765; 0 takes any free one")
    add("--host", metavar="ADDRESS", default="127.0.0.1", help="listen here, and not on loopback")
    add(
        "--allow-host",
        metavar="NAME",
        action="append",
        help="answer to this name too, as a proxy's",
    )


def _at_least(least: int) -> Callable[[str], int]:
    """Make an argument type that accepts only integers of at least `least`."""

    def number(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return int(text)

    return number
