"""A student's commands: `grade NAME`, `grade debug`, `grade init` and `grade list`.

Each imports what it needs, so that the workers' host can start before the slow imports.
"""

import json
import os
import time
from argparse import Namespace
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from grader.cli.output import Waiting, check_output, complain, open_in_browser, say
from grader.errors import GradeError
from grader.files import write, write_new
from grader.grading.startup import open_grader

if TYPE_CHECKING:
    from grader.grading.grader import Examined, Grader
    from grader.grading.report.terminal import Terminal
    from grader.result import Result
    from grader.submission.files import Submission

_WATCH_SECONDS = 0.04


def grade(options: Namespace) -> int:
    """Run `grade NAME`: grade the student's work once, or whenever it is saved."""
    check_output(options.report, ".html", ".htm")
    check_output(options.junit, ".xml")
    with open_grader(options.assignment, options.key) as grader:
        from grader.checks import course

        if options.path and (other := course.passed_over(grader.assignment, options.path)):
            complain(
                f"This is graded with {grader.assignment.folder}, and not with {other}. To use "
                f"that one, run this in {other.parent.parent}.",
                0,
            )
        return _watch(grader, options) if options.watch else _once(grader, options)


def run_debug(options: Namespace) -> int:
    """Run `grade debug`: step through the first failing call, or write it as a script."""
    file = options.write
    if file and file.suffix != ".py":
        raise GradeError(f"{file} will not do for a script. Try a name such as test_replay.py.")
    if file and os.path.lexists(file):
        raise GradeError(f"{file} exists, so it is left alone. Delete it, or choose another name.")
    with open_grader(options.assignment) as grader, closing(Waiting()) as waiting:
        from grader.grading.replay import debugging, deep, loading
        from grader.grading.replay.script import script
        from grader.grading.report import words
        from grader.submission import own_work

        submission = own_work.in_files(grader.names, options.path)
        result, failing, *_ = grader.examine(submission, options.only, on_work=waiting.update)
    if failing is None:
        return _without_a_call(result)
    say(f"{failing.check.function}: {failing.check.message}")
    for line in words.where_to_look(failing.check):
        say(line)
    say()
    if file:
        write(file, script(grader.assignment.name, failing, options.path, file))
        say(f"Wrote {file}. Run it with Python or pytest, or in your editor's debugger.")
        return 0
    interrupting = " Ctrl-C interrupts an endless loop." if failing.was_stopped else ""
    say(debugging.HELP + interrupting)
    for framework in failing.frameworks:
        deep.use_the_cpu(framework)
    debugging.debug(failing, loading.load(grader.assignment, submission, [failing.task]))
    return 0


def run_init(options: Namespace) -> int:
    """Run `grade init`: write the assignment's stub, handout and data in the working folder."""
    from grader.checks import course
    from grader.grading import starter

    assignment = course.load(options.assignment, Path.cwd())
    wanted = starter.files(assignment, notebook=options.notebook)
    written = write_new(Path.cwd(), wanted)
    for name in wanted:
        say(f"wrote {name}" if name in written else f"kept  {name}, which was already here")
    to_fill = starter.to_fill_in(assignment, wanted)
    say(f"Read the handout, fill in {' and '.join(to_fill)}, and run: grade {assignment.name}")
    return 0


def run_list(options: Namespace) -> int:
    """Run `grade list`: print each assignment, with its tasks and its questions."""
    from grader.checks import course

    for name in course.discovered(Path.cwd()):
        try:
            assignment = course.load(name, Path.cwd())
        except GradeError as error:  # It should not hide the others.
            say(f"{name:9} Not loaded: {error}")
            continue
        functions = []
        for task in assignment.graded:
            functions.append(f"{task.name} (extra)" if task.extra else task.name)
        functions += [name for name in assignment.notebook_tasks if name not in functions]
        questions = [f"{question} (a question)" for question in assignment.questions]
        say(f"{name:9} {assignment.title}: {', '.join(functions + questions)}")
    return 0


def _once(grader: "Grader", options: Namespace) -> int:
    """Grade the student's work once, print and write the results, and return the exit status."""
    from grader.grading.report.student import write_report
    from grader.grading.report.terminal import Terminal
    from grader.submission import own_work

    assignment = grader.assignment
    terminal = Terminal([*assignment.graded_names, *assignment.questions])
    submission = own_work.in_files(grader.names, options.path)
    result, failing, *_ = _examine(grader, submission, options, terminal)

    debug, replay = "", {}
    if failing and not options.key:
        debug = _debug_command(result.assignment, options)
        replay[failing.check.id] = f"To step through it, run `{debug}`."
    report = options.report or Path(f"{result.assignment}-report.html")
    changed = write_report(report, result, submission.folder, replay)
    if options.junit:
        from grader.grading.report import junit

        write(options.junit, junit.of_result(result))
    if options.json:
        print(json.dumps(result.to_dict()), flush=True)
    else:
        terminal.advice(result, report, changes=changed, debug=debug)
    if options.open:
        options.open = False  # Once is enough when watching.
        open_in_browser(report)
    return _exit_status(result)


def _examine(
    grader: "Grader", submission: "Submission", options: Namespace, terminal: "Terminal"
) -> "Examined":
    """Grade the submission and return the result, printing the marks before the advice is ready."""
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
        return grader.examine(submission, options.only, on_marks=show_marks, on_work=waiting.update)


def _debug_command(assignment: str, options: Namespace) -> str:
    """Return the `grade debug` command that repeats this run."""
    from grader.grading.report.words import command

    words = ["grade", "debug", assignment]
    if options.path:
        words.append(str(options.path))
    for name in options.only or ():
        words += ["--only", name]
    return command(*words)


def _watch(grader: "Grader", options: Namespace) -> int:
    """Grade the work whenever it is saved, until the student interrupts."""
    from grader.submission import own_work

    own_work.in_files(grader.names, options.path)  # A wrong path should not wait in silence.
    graded = seen = None
    while True:
        state = own_work.file_stamps(grader.names, options.path)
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


def _without_a_call(result: "Result") -> int:
    """Print why there is no failing call to debug, and return the exit status."""
    from grader.grading.report import words

    if result.full_marks:
        say(f"Nothing fails, so there is nothing to debug. Score: {words.mark(result)}")
        return 0
    say("There is no single call to step through.")
    for check in result.complaints()[:1]:
        say(f"{check.function}: {check.message}")
    return _exit_status(result)


def _exit_status(result: "Result") -> int:
    if result.score is None:
        return 3
    return 0 if result.full_marks else 1
