"""The CPU time of the students' own code, on the calls that decide their marks.

No grader can take less. Run as `python -m benchmarks.floor NAME KEY FOLDER`; it prints seconds.
"""

import contextlib
import io
import sys
import time
from pathlib import Path

import numpy as np

from grader import course, key
from grader.grading.grader import Grader
from grader.runner.launcher import Launcher
from grader.runner.runner import Runner
from grader.submission.files import from_memory
from grader.worker import actions, plan
from grader.worker.loader import LoadedProgram
from grader.worker.messages import Load


def requests_to_mark(grader, file):
    """Each program, with what was sent to it."""
    sent, send = [], Runner.send

    def noting(runner, program, private, request):
        outcomes = send(runner, program, private, request)
        sent.append((program, request))
        return outcomes

    Runner.send = noting
    try:
        grader.grade(from_memory(file.name, {file.name: file.read_bytes()}))
    finally:
        Runner.send = send
    return sent


def seconds_inside(program, request):
    """Here, in a warm process. Neither decoding nor SciPy's minimiser is counted."""
    loaded = LoadedProgram(Load(0, program, 60, []), print)
    function, total = loaded.function(""), 0.0

    def timed(*arguments):
        nonlocal total
        start = time.thread_time()
        try:
            return function(*arguments)
        finally:
            total += time.thread_time() - start

    for call in request.arguments:
        with contextlib.suppress(Exception):  # A quarter of the class is wrong.
            actions.perform(request.action, timed, plan.decode(call), loaded)
    return total


def main(name, key_file, folder):
    assignment, total = course.load(name, Path.cwd()), 0.0
    with Launcher() as launcher, np.errstate(all="ignore"):
        launcher.preload(assignment.preload)
        grader = Grader(assignment, key.read(assignment, Path(key_file)), launcher, feedback="off")
        for file in sorted(Path(folder).iterdir()):
            with contextlib.redirect_stdout(io.StringIO()):
                total += sum(seconds_inside(*one) for one in requests_to_mark(grader, file))
    print(total)


if __name__ == "__main__":
    main(*sys.argv[1:])
