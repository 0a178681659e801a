"""Describes an exception as plain data."""

import re
import traceback
from collections import deque
from collections.abc import Callable, Mapping
from types import FrameType

from grader.values.special import NotPlain
from grader.worker import shortages
from grader.worker.messages import Kind, Raised
from grader.worker.origins import origin_of
from grader.worker.output import Flood

_QUOTED_NAME = re.compile(r"(?:name|has no attribute) '(\w+)'")
_ADDRESS = re.compile(r"\bat 0x[0-9a-f]+")
_MOST_CAUSES = 10
latest: deque[Raised] = deque(maxlen=50)  # those that were described last


class Undefined(NameError):
    """The program made no function of the name that was asked for."""


def without_addresses(text: str) -> str:
    """So that the same work gets the same report every time."""
    return _ADDRESS.sub("at 0x…", text)


def describe(
    error: BaseException, owns: Callable[[FrameType], bool], failures: Mapping[str, Raised]
) -> Raised:
    """`failures` says, by name, why the statements that would have defined things did not."""
    stack = traceback.walk_tb(error.__traceback__)
    frames = [(frame.f_code.co_filename, line) for frame, line in stack if owns(frame)]
    chain = _with_causes(error)
    for cause in chain:
        shortages.notice(cause, _message(cause))
    # Libraries pass a refusal on inside exceptions of their own.
    error = next((cause for cause in chain if isinstance(cause, PermissionError)), error)
    message = _message(error)
    name = because = None
    is_lookup = isinstance(error, NameError | ImportError | AttributeError)
    if is_lookup and (quoted := _QUOTED_NAME.search(message)):
        name, because = quoted[1], failures.get(quoted[1])
    if isinstance(error, NameError):
        because = because or failures.get("*")  # A star import might have supplied it.
    raised = Raised(
        type="NameError" if isinstance(error, Undefined) else type(error).__name__[:80],
        message=message,
        kind=_kind(error),
        frames=list(dict.fromkeys(frames))[-8:],
        name=name,
        because=because and because.root(),
        bases=[base.__name__[:80] for base in type(error).__mro__[:20]],
        origin=origin_of(chain, owns),
    )
    latest.append(raised)
    return raised


def _message(error: BaseException) -> str:
    try:
        return without_addresses(str(error)[:500].encode(errors="replace").decode())
    except BaseException:
        return ""


def _with_causes(error: BaseException) -> list[BaseException]:
    """The error, then the one that led to it, and so on."""
    chain = [error]
    while len(chain) < _MOST_CAUSES:
        cause = chain[-1].__cause__ or chain[-1].__context__
        if cause is None:
            break
        chain.append(cause)
    return chain


def _kind(error: BaseException) -> Kind:
    if isinstance(error, ImportError) and str(error.name).startswith("submission:"):
        return "error"  # The module is the student's own, and lacks a name.
    kinds: dict[type[BaseException], Kind] = {
        Undefined: "undefined",
        PermissionError: "forbidden",
        ImportError: "import",
        MemoryError: "memory",
        Flood: "output",
        NotPlain: "result",
    }
    for exception, kind in kinds.items():
        if isinstance(error, exception):
            return kind
    return "error"
