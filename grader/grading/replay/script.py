"""Writes a failing call as a script, for any debugger and for pytest."""

import os
import re
import textwrap
from pathlib import Path

from grader.grading.assembly import FailingCall
from grader.grading.replay.call import in_python
from grader.grading.replay.inputs import IMPORTS
from grader.grading.report.words import printable

_SCRIPT = """\
# Repeats a call that `grade {assignment}` found fault with, on your code as it is now.
# Run it with Python or pytest, or in any debugger. It fails until the function is right.
#
{message}

import os
from pathlib import Path

import numpy as np

import grader
{frameworks}
os.chdir(Path(__file__).parent / {folder!r})  # where `grade` was run
WORK = {work}


def replay():
    work = grader.load({assignment!r}, WORK, only={task!r})
{lines}
    return {function}({arguments})


def test_{test}():
{replay}
    report = grader.grade({assignment!r}, WORK, only={graded!r})
    assert report.full_marks, report

{packed}
if __name__ == "__main__":
    test_{test}()
    print("It is right now.")
"""
_REPLAY = """\
try:
    print("It returns:", replay())
except SystemExit:
    print("It calls exit().")"""
_REPLAY_THAT_MAY_RAISE = f"""{_REPLAY}
except Exception as error:  # The rule may even ask for one.
    print("It raises:", repr(error))"""
_REPLAY_COMMENTED_OUT = (
    "# replay()  # It had to be stopped. Set a breakpoint, then take the first # away."
)


def script(assignment: str, failing: FailingCall, work: Path | None, file: Path) -> str:
    """Return a script that makes the failing call again, and then grades the function.

    `work` is the path that was graded, if one was given, and `file` is where the script goes.
    """
    call, check = in_python(failing), failing.check
    if failing.was_stopped:
        replay = _REPLAY_COMMENTED_OUT
    elif check.kind == "property":
        replay = _REPLAY_THAT_MAY_RAISE
    else:
        replay = _REPLAY
    if failing.indirect and not failing.indirect.script:
        replay = replay.replace("It returns:", "Its gradients are:")
    packed = "".join(f"    {name!r}: {text!r},\n" for name, text in call.packed.items())
    message = textwrap.wrap(printable(" ".join(check.message.split())), 96)
    return _SCRIPT.format(
        assignment=assignment,
        message="\n".join(f"# {line}" for line in message),
        frameworks="".join(map(_set_up, failing.frameworks)),
        folder=_relative_path(file.resolve().parent, Path.cwd()),
        work=f"Path({work.as_posix()!r})" if work else "None  # found there, as `grade` finds it",
        task=failing.task.name,
        graded=check.function,
        lines=textwrap.indent(printable("\n".join(call.lines)), "    "),
        function=call.function,
        arguments=call.arguments,
        test=re.sub(r"\W", "_", check.function),
        replay=textwrap.indent(replay, "    "),
        packed=f"\nPACKED = {{\n{packed}}}\n" if packed else "",
    )


def _set_up(framework: str) -> str:
    """Return the lines that import PyTorch or JAX, and set it up as it is for grading."""
    line = f"grader.use_the_cpu({framework!r})  # as in grading, so that no code needs a GPU"
    return "\n".join(["", line, *IMPORTS[framework], ""])


def _relative_path(start: Path, end: Path) -> str:
    """Return the path from one folder to another, or the whole path if it is on another drive."""
    is_on_one_drive = start.anchor == end.anchor
    return Path(os.path.relpath(end, start) if is_on_one_drive else end).as_posix()
