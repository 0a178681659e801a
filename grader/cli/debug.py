"""grade debug."""

import os
from argparse import Namespace
from contextlib import closing
from pathlib import Path

from grader.checks import course, key
from grader.cli.output import Waiting, say
from grader.cli.student import find_submission
from grader.errors import GradeError
from grader.files import write
from grader.grading.grader import Grader
from grader.grading.replay import debugging, loading
from grader.grading.replay.script import script
from grader.grading.report import words
from grader.result import Result
from grader.runner.launcher import Launcher


def run_debug(options: Namespace) -> int:
    file = options.write
    if file and file.suffix != ".py":
        raise GradeError(f"{file} will not do for a script. Try a name such as test_replay.py.")
    if file and os.path.lexists(file):
        raise GradeError(f"{file} exists, so it is left alone. Delete it, or choose another name.")
    with Launcher() as launcher, closing(Waiting()) as waiting:
        assignment = course.load(options.assignment, Path.cwd())
        launcher.preload(assignment.preload)
        grader = Grader(assignment, key.read(assignment), launcher)
        submission = find_submission(grader.names, options.path)
        result, failing, *_ = grader.examine(submission, options.only, on_work=waiting.update)
    if failing is None:
        return _without_a_call(result)
    say(f"{failing.check.function}: {failing.check.message}")
    for line in words.where_to_look(failing.check):
        say(line)
    say()
    if file:
        write(file, script(assignment.name, failing, options.path, file))
        say(f"Wrote {file}. Run it with Python or pytest, or in your editor's debugger.")
        return 0
    say(debugging.HELP + " Ctrl-C interrupts an endless loop." * failing.was_stopped)
    debugging.debug(failing, loading.load(assignment, submission, [failing.task]))
    return 0


def _without_a_call(result: Result) -> int:
    if result.full_marks:
        say(f"Nothing fails, so there is nothing to debug. Score: {words.mark(result)}")
        return 0
    say("There is no single call to step through.")
    for check in result.complaints()[:1]:
        say(f"{check.function}: {check.message}")
    return 3 if result.score is None else 1
