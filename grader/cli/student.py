"""grade NAME, grade init and grade list."""

import json
import subprocess
import sys
import time
from argparse import Namespace
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from grader.cli.output import Waiting, check_output, complain, say
from grader.errors import GradeError
from grader.files import write, write_new
from grader.runner.launcher import Launcher

if TYPE_CHECKING:
    from grader.grading.grader import Examined, Grader
    from grader.grading.report.terminal import Terminal
    from grader.result import Result
    from grader.submission.files import Submission
    from grader.submission.naming import Names

_WATCH_SECONDS = 0.04


def grade(options: Namespace) -> int:
    check_output(options.report, ".html", ".htm")
    check_output(options.junit, ".xml")
    with Launcher() as launcher:  # First of all: it warms up during the imports below.
        from grader.checks import course, key

        assignment = course.load(options.assignment, Path.cwd())
        launcher.preload(assignment.preload)
        if options.path and (other := course.passed_over(assignment, options.path)):
            complain(
                f"This is graded with {assignment.folder}, and not with {other}. To use that one, "
                f"run this in {other.parent.parent}.",
                0,
            )

        from grader.grading.grader import Grader

        grader = Grader(assignment, key.read(assignment, options.key), launcher)
        return _watch(grader, options) if options.watch else _once(grader, options)


def find_submission(names: "Names", path: Path | None) -> "Submission":
    from grader.submission import files

    return files.from_path(path) if path else files.find_here(names, Path.cwd())


def _once(grader: "Grader", options: Namespace) -> int:
    from grader.grading.report.terminal import Terminal

    assignment = grader.assignment
    terminal = Terminal([*(task.name for task in assignment.graded), *assignment.questions])
    submission = find_submission(grader.names, options.path)
    result, failing, *_ = _examine(grader, submission, options, terminal)

    from grader.grading.report import changes, html

    report = options.report or Path(f"{result.assignment}-report.html")
    work = changes.identity(result, submission.folder)
    last = changes.last_marks(report, work)
    changed = changes.in_words(result, last)
    debug = _debug_command(result.assignment, options) if failing and not options.key else ""
    page = html.report(
        result,
        time=datetime.now().astimezone(),
        changes=changed,
        marks=changes.marks_now(result, work, last),
        replay={failing.check.id: f"To step through it, run `{debug}`."}
        if failing and debug
        else {},
    )
    write(report, page)
    if options.junit:
        from grader.grading.report import junit

        write(options.junit, junit.of_result(result))
    if options.json:
        print(json.dumps(result.to_dict()), flush=True)
    else:
        terminal.advice(result, report, changes=changed, debug=debug)
    if options.open:
        options.open = False  # Once is enough when watching.
        _open(report)
    return 3 if result.score is None else 0 if result.full_marks else 1


def _examine(
    grader: "Grader", submission: "Submission", options: Namespace, terminal: "Terminal"
) -> "Examined":
    """Grade the work, and print the marks without waiting for the advice."""
    from grader.grading.report import html

    # The host is still importing the assignment's libraries, so these cost the student no time.
    grader.warm_up()
    html.warm_up()
    waiting = Waiting()

    def show_marks(marked: "Result") -> None:
        if not options.json:
            waiting.close()
            terminal.marks(marked)

    with closing(waiting):
        return grader.examine(
            submission,
            options.only,
            on_marks=show_marks,
            on_work=waiting.update,
        )


def _debug_command(assignment: str, options: Namespace) -> str:
    from grader.grading.report.words import command

    words = ["grade", "debug", assignment, *[str(options.path)] * bool(options.path)]
    words += [word for name in options.only or () for word in ("--only", name)]
    return command(*words)


def _open(report: Path) -> None:
    """Through another process, so that nothing a browser prints lands in the JSON."""
    opener = "import sys, webbrowser; sys.exit(not webbrowser.open(sys.argv[1]))"
    command = [sys.executable, "-I", "-c", opener, report.resolve().as_uri()]
    if subprocess.run(command, stdout=sys.stderr).returncode:
        complain(f"No browser was found. Open {report} yourself.", 0)


def _watch(grader: "Grader", options: Namespace) -> int:
    find_submission(grader.names, options.path)  # A wrong path should not wait in silence.
    graded = seen = None
    while True:
        state = _state(grader.names, options.path)
        # Only once it has stopped changing: an editor may save in several steps.
        if state == seen and state != graded:
            graded = state
            try:
                _once(grader, options)
            except GradeError as error:
                complain(str(error), 2)
            if not options.json:
                say("Watching for changes. Press Ctrl-C to stop.")
                say()
        seen = state
        time.sleep(_WATCH_SECONDS)


def _state(names: "Names", path: Path | None) -> list[tuple[Path, int, int]]:
    with suppress(GradeError, OSError):
        submission = find_submission(names, path)
        assert submission.folder
        paths = {
            *submission.folder.glob("*.py"),
            *submission.folder.glob("*.ipynb"),
            *submission.folder.glob("*-answers.md"),
            *map(submission.folder.joinpath, submission.candidates),
        }
        return [
            (p, s.st_mtime_ns, s.st_size) for p in sorted(paths) if p.exists() and (s := p.stat())
        ]
    return []


def run_init(options: Namespace) -> int:
    from grader.checks import course
    from grader.grading import starter

    assignment = course.load(options.assignment, Path.cwd())
    wanted = starter.files(assignment, notebook=options.notebook)
    written = write_new(Path.cwd(), wanted)
    for name in wanted:
        say(f"wrote {name}" if name in written else f"kept  {name}, which was already here")
    to_fill = [name for name in wanted if name in (next(iter(wanted)), assignment.answers_file)]
    say(f"Read the handout, fill in {' and '.join(to_fill)}, and run: grade {assignment.name}")
    return 0


def run_list(options: Namespace) -> int:
    from grader.checks import course

    for name in course.discovered(Path.cwd()):
        try:
            assignment = course.load(name, Path.cwd())
        except GradeError as error:  # It should not hide the others.
            say(f"{name:9} Not loaded: {error}")
            continue
        functions = [task.name + " (extra)" * task.extra for task in assignment.graded]
        questions = [f"{question} (a question)" for question in assignment.questions]
        say(f"{name:9} {assignment.title}: {', '.join(functions + questions)}")
    return 0
