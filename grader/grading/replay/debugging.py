"""Makes a failing call under pdb."""

import pdb
import traceback
from collections.abc import Callable
from functools import partial
from types import FrameType, SimpleNamespace, TracebackType
from typing import Any

import numpy as np

from grader.grading.assembly import FailingCall
from grader.grading.replay import deep
from grader.grading.replay.call import in_python
from grader.grading.replay.inputs import IMPORTS, unpacked
from grader.runner.worker.importing import own_path
from grader.values.show import show

HELP = (
    "This is Python's debugger, at the start of that call. Type n for the next line, s to step "
    "into a function, p X to print X, ll to see the code, c to go on, and q to leave. "
    "All your own functions are used here, even one that grading replaced with a correct one."
)


class _Debugger(pdb.Pdb):
    """A pdb that first stops in the student's function, and not in a decorator around it."""

    def __init__(self, name: str | None) -> None:
        super().__init__()
        self._name = name
        self._has_arrived = False

    def stop_here(self, frame: FrameType) -> bool:
        self._has_arrived |= _is_own(frame) and self._name in (None, frame.f_code.co_name)
        return self._has_arrived and super().stop_here(frame)


def debug(failing: FailingCall, work: SimpleNamespace) -> None:
    """Repeat a failing call under pdb, and print what it returns or raises.

    `work` holds the student's loaded functions.
    """
    function = failing.definition.function
    debugger = _Debugger(function.name if function else None)
    # Or, from Python 3.14, a `breakpoint()` starts a second debugger, and both stop at each line.
    pdb.Pdb._last_pdb_instance = debugger  # type: ignore[attr-defined, unused-ignore]
    try:
        result = debugger.runcall(_prepared(failing, work))
    except (Exception, SystemExit) as error:
        own = _own_part(error.__traceback__)
        traceback.print_exception(type(error), error, own)
        if own:
            print("The debugger is back where that was raised. Type q to leave.")
            pdb.post_mortem(own)
        return
    if result is not None:  # That is also what leaving early gives.
        is_gradients = failing.indirect and not failing.indirect.script
        print(f"{'Its gradients are' if is_gradients else 'It returned'}:\n{show(result)}")


def _prepared(failing: FailingCall, work: SimpleNamespace) -> Callable[[], Any]:
    """Build the inputs, run any earlier calls, and return a callable that makes the failing call.

    `work` holds the student's loaded functions.
    """
    call = in_python(failing)
    grader = SimpleNamespace(
        unpack=unpacked, give_weights=deep.give_weights, gradients=deep.gradients
    )
    names = {"np": np, "grader": grader, "work": work, "PACKED": call.packed, "_partial": partial}
    for framework in failing.frameworks:
        exec("\n".join(IMPORTS[framework]), names)
    exec("\n".join(call.lines), names)
    prepared: Callable[[], Any] = eval(f"_partial({call.function}, {call.arguments})", names)
    return prepared


def _own_part(entry: TracebackType | None) -> TracebackType | None:
    """Cut a traceback down to the part from the student's first frame to their last."""
    own = []
    while entry:
        if _is_own(entry.tb_frame):
            own.append(entry)
        entry = entry.tb_next
    if not own:
        return None
    own[-1].tb_next = None
    return own[0]


def _is_own(frame: FrameType) -> bool:
    return own_path(frame) is not None
