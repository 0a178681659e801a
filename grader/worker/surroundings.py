"""What student code finds in place of a debugger, Jupyter and a shallow stack."""

import bdb
import sys
from pathlib import Path
from typing import Any, NoReturn

from grader.worker.messages import SYNTAX_ERROR


def switch_off_debuggers() -> None:
    """A leftover `breakpoint()` or `set_trace()` then does nothing."""
    sys.breakpointhook = _nothing
    bdb.Bdb.set_trace = _nothing  # type: ignore[method-assign]


def keep_room_to_recurse() -> None:
    """The worker's own frames lie under the student's, and their number varies by system."""
    least, set_limit = sys.getrecursionlimit(), sys.setrecursionlimit
    vars(sys).update(setrecursionlimit=lambda limit: set_limit(max(limit, least)))


def replacements() -> dict[str, Any]:
    return {"display": _display, "get_ipython": _Shell, SYNTAX_ERROR: _syntax_error}


class _Shell:
    """The magics that define things were turned into Python before they got here."""

    def run_cell_magic(self, name: str, line: str, body: str) -> None:
        if name in ("writefile", "file") and (words := line.split()):
            with Path(words[-1].strip("'\"")).open("a" if "-a" in words else "w") as file:
                file.write(body)

    def __getattr__(self, name: str) -> Any:
        return _nothing


def _display(*things: Any, **_: Any) -> None:
    print(*things)


def _nothing(*_: Any, **__: Any) -> None:
    return None


def _syntax_error(message: str) -> NoReturn:
    raise SyntaxError(message)
