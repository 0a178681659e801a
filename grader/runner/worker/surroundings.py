"""What student code finds in place of a terminal, real randomness, a debugger and Jupyter."""

import bdb
import io
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NoReturn

import numpy as np
import numpy.random.bit_generator

from grader.decoding import without_surrogates
from grader.runner.protocol import MEGABYTE, SYNTAX_ERROR, Limits

_KEPT = 2000  # characters


class Flood(BaseException):
    """Raised when a call prints too much. A student's `except Exception` does not catch this."""


class Output(io.TextIOBase):
    """A replacement for stdout that keeps the first part of what a call prints.

    It raises Flood if the call prints more than `limit_mb` megabytes.
    """

    encoding = "utf-8"

    def __init__(self, limit_mb: float) -> None:
        self._limit_mb = limit_mb
        self._kept = ""
        self._size = 0

    def write(self, text: str) -> int:
        if self._size < _KEPT:
            self._kept += text[: _KEPT - self._size]
        self._size += len(text)
        if self._size > self._limit_mb * MEGABYTE:
            raise Flood(f"printed more than {self._limit_mb:g} MB")
        return len(text)

    @property
    def buffer(self) -> Any:
        return SimpleNamespace(
            write=lambda data: self.write(bytes(data).decode(errors="replace")), flush=self.flush
        )

    def reconfigure(self, **_: Any) -> None:
        """Do nothing. Scripts for Windows consoles call this to ask for UTF-8."""

    def take(self) -> str:
        """Return the text printed so far, cut short if it is long, and clear it."""
        if not self._size:
            return ""
        text = self._kept
        if self._size > _KEPT:
            text += "\n… (cut short)"
        self._kept, self._size = "", 0
        return without_surrogates(text)


@contextmanager
def unheard(limits: Limits) -> Iterator[None]:
    """Discard what is printed in the block."""
    output = Output(limits.output_mb)
    with redirect_stdout(output), redirect_stderr(output):
        yield


class _Entropy:
    """Replaces the operating system's randomness with a seeded generator, so that runs repeat.

    Set `next_seed` to reseed it. To save time, the reseeding waits until random bits are needed.
    """

    def __init__(self) -> None:
        self.next_seed: int | None = None
        self._source = random.Random(0)

    def getrandbits(self, count: int) -> int:
        if self.next_seed is not None:
            self._source.seed(self.next_seed)
            self.next_seed = None
        return self._source.getrandbits(count)


_entropy = _Entropy()


def seed(number: int) -> None:
    """Seed Python's, NumPy's and PyTorch's global generators, and any that are made afterwards."""
    random.seed(number)
    np.random.seed(number)
    if generator := getattr(sys.modules.get("torch"), "default_generator", None):
        generator.manual_seed(number)
    _entropy.next_seed = number + (1 << 32)  # another stream than the global one's


def entropy(bits: int) -> int:
    """Return a number that takes the place of the operating system's randomness."""
    return _entropy.getrandbits(bits)


def replace_entropy() -> None:
    """Make `default_rng()` and `random.Random()` repeatable when they are given no seed."""
    seed_as_usual = random.Random.seed

    def seed_repeatably(self: random.Random, a: Any = None, version: int = 2) -> None:
        seed_as_usual(self, _entropy.getrandbits(128) if a is None else a, version)

    vars(numpy.random.bit_generator).update(randbits=_entropy.getrandbits)
    random.Random.seed = seed_repeatably  # type: ignore[method-assign]
    vars(random).update(seed=vars(random)["_inst"].seed)


def switch_off_debuggers() -> None:
    """Make a leftover `breakpoint()` or `set_trace()` do nothing."""
    sys.breakpointhook = _nothing
    bdb.Bdb.set_trace = _nothing  # type: ignore[method-assign]


def keep_room_to_recurse() -> None:
    """Stop student code from lowering the recursion limit.

    The worker's stack frames count towards that limit, and their number varies between systems, so
    a low limit would give different results on different machines.
    """
    least, set_limit = sys.getrecursionlimit(), sys.setrecursionlimit
    vars(sys).update(setrecursionlimit=lambda limit: set_limit(max(limit, least)))


def replacements() -> dict[str, Any]:
    """Return the globals that each program is given, such as Jupyter's `display`."""
    return {"display": _display, "get_ipython": _Shell, SYNTAX_ERROR: _syntax_error}


class _Shell:
    """A fake IPython shell, which carries out `%%writefile` and ignores every other magic.

    A magic that defines variables or functions never gets here, since it was rewritten as plain
    Python when the notebook was read.
    """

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
