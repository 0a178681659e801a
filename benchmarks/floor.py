"""The CPU time of the students' own code, on the calls that decide their marks.

No grader can take less. Run as `python -m benchmarks.floor NAME KEY FOLDER`; it prints seconds.
"""

import sys
import time
from pathlib import Path

import msgspec

from grader.checks import course, key
from grader.grading.grader import Grader
from grader.runner.launcher import Launcher
from grader.runner.protocol import Load, Outcome, Setup
from grader.runner.runner import Runner
from grader.runner.worker.caller import Caller
from grader.runner.worker.loader import LoadedProgram
from grader.submission.files import from_memory
from grader.values import codec


class Timed(LoadedProgram):
    """Neither decoding nor the minimiser around a student's cost is counted."""

    seconds = 0.0

    def function(self, task):
        function = super().function(task)

        def timed(*arguments):
            start = time.thread_time()
            try:
                return function(*arguments)
            finally:
                Timed.seconds += time.thread_time() - start

        return timed


def send_to_this_process(runner, program, private, request):
    """In place of a worker: the benchmark's students are our own."""
    setup = Setup(runner.limits, "", None, {}, guards=False, seeds_each_call=False)
    caller = Caller(Timed(Load(0, program, 60, []), print, lambda call: None), setup)
    outcomes = [caller.outcome(call, request.action) for call in request.arguments]
    return codec.untrusted_decoder(list[Outcome]).decode(msgspec.msgpack.encode(outcomes))


def main(name, key_file, folder):
    Runner.send = send_to_this_process
    assignment = course.load(name, Path.cwd())
    with Launcher() as launcher:
        grader = Grader(assignment, key.read(assignment, Path(key_file)), launcher, feedback="off")
        for file in sorted(Path(folder).iterdir()):
            assert grader.grade(from_memory(file.name, {file.name: file.read_bytes()})).score
    print(Timed.seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
