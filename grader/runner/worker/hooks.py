"""The functions that feedback inserts into a program, to trace it or to try an edit of it."""

import copy
import marshal
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from types import CodeType
from typing import Any

import msgspec
import numpy as np

from grader.runner.protocol import Hook, Observation, TrialEdit, Warned, Watched, WorkLimit
from grader.runner.worker import tensor_watch
from grader.values import show, tables, tensors

_MOST_KEYS = 12
_MOST_STUDIED = 500  # values of one expression; later ones are only counted
_MOST_COPIED = 2000  # entries
# Most are of changes to come. The trace itself finds the nan that a RuntimeWarning is about.
_IDLE_WARNINGS = (
    DeprecationWarning,
    PendingDeprecationWarning,
    FutureWarning,
    ImportWarning,
    ResourceWarning,
    RuntimeWarning,
)


class Overrun(BaseException):
    """Raised to stop a call that evaluates too many expressions, or loops too many times.

    These limits apply only while feedback traces a student's function, or tries a possible fix to
    it. A student's `except Exception` does not catch this.
    """


class Hooks:
    """Callbacks through which feedback watches and alters a student's program as it runs.

    Calls to them are inserted into the student's code. They record values, swap in trial fixes, and
    stop a call that runs too long. Limits count expressions and loop iterations, not seconds, so
    the same code always stops at the same point. In the methods, `site` is the id number of an
    expression, variable or loop.
    """

    def __init__(self) -> None:
        self.work = 0
        self._work_limit: WorkLimit | None = None  # There is none while a program loads.
        self._chosen: dict[int, TrialEdit] = {}
        self._turns: dict[int, int] = {}
        self._endless: int | None = None
        self._observations: dict[int, Observation] = {}
        self._values: dict[int, list[Any]] = {}
        self._clock = 0
        self._latest_site = -1
        self._warned: Warned | None = None

    def names(self) -> dict[str, Any]:
        """Return the globals that the tracing code inserted into a student's program needs."""
        return {
            Hook.CHOSEN: self._chosen,
            Hook.EDITED: self._edited,
            Hook.NUMPY: np,
            Hook.SEEN: self._seen,
            Hook.MADE: self._made,
            Hook.WORK: self._work,
            Hook.LOOP: self._loop,
            Hook.TURN: self._turn,
        }

    def begin(self, work_limit: WorkLimit, edits: Sequence[TrialEdit] = ()) -> None:
        """Get ready for a new call: forget the values recorded so far, and set the work limit.

        `edits` are the trial changes to the student's code that are switched on.
        """
        self._work_limit, self.work, self._endless, self._clock = work_limit, 0, None, 0
        self._observations.clear()
        self._values.clear()
        self._chosen.clear()
        for edit in edits:
            self._chosen[edit.number] = edit

    @contextmanager
    def unobserved(self) -> Iterator[None]:
        """Leave what runs in the block out of the trace. An edit stays in force, as do limits."""
        before = self._observations, self._values, self.work
        self._observations, self._values = {}, {}
        try:
            yield
        finally:
            self._observations, self._values, self.work = before

    @contextmanager
    def noting_warnings(self) -> Iterator[None]:
        """Keep for the trace the first warning in the block, of those that may explain a fault."""

        def note(message: Any, category: type, *_: Any, **__: Any) -> None:
            if self._warned is None and not issubclass(category, _IDLE_WARNINGS):
                self._warned = Warned(self._latest_site, str(message)[:1000])

        self._warned = None
        with warnings.catch_warnings():
            warnings.simplefilter("always")
            warnings.showwarning = note
            yield

    def watched(self) -> bytes:
        """Return, as bytes, the values that were recorded for each expression in the last call."""
        for site, values in self._values.items():
            self._observations[site].values = [_safely(_in_brief, value, "?") for value in values]
            self._observations[site].keys = _safely(_keys, values[-1], [])
        is_cut = self._work_limit is not None and self.work > self._work_limit.work
        watched = Watched(self._observations, self.work, is_cut, self._endless, self._warned)
        return msgspec.msgpack.encode(watched)

    def _edited(self, site: int) -> Any:
        """Evaluate the expression that feedback is trying as a fix to the student's code.

        The student's code calls this method, and the expression can use that code's variables.
        """
        edit = self._chosen[site]
        frame, code = sys._getframe(1), _loaded(edit.expression)
        if not (edit.has_a_comprehension or frame.f_code.co_name.endswith(">")):
            return eval(code, frame.f_globals, frame.f_locals)
        names = dict(frame.f_locals)
        # A comprehension holds only those of its function's names that it mentions.
        while frame.f_code.co_name.endswith(("comp>", "expr>")) and frame.f_back:
            if frame.f_back.f_globals is not frame.f_globals:
                break
            frame = frame.f_back
            names = {**frame.f_locals, **names}
        return eval(code, {**frame.f_globals, **names})

    def _seen(self, site: int, value: Any) -> Any:
        """Record the type and shape of `value` for a trace, and return `value`.

        `site` is a number that identifies the expression in the student's code that gave the value.
        The first NaN and the first infinity from that expression are noted too.
        """
        if self._work_limit is None:
            return value
        self._clock += 1
        self._latest_site = site
        if site not in self._observations:
            self._observations[site] = Observation(self._clock)
        observation = self._observations[site]
        observation.count += 1
        observation.last = self._clock
        if observation.count > _MOST_STUDIED:
            return value
        observation.type, observation.shape = type(value).__name__[:80], _shape(value)
        observation.was_empty |= _is_empty(value)
        numbers = value
        if tensors.framework_of(value):
            observation.shape = _safely(lambda tensor: tuple(map(int, tensor.shape)), value, None)
            numbers = _safely(tensor_watch.entries, value, None)
        is_real = isinstance(numbers, np.ndarray | np.generic) and numbers.dtype.kind == "f"
        if (is_real or type(numbers) is float) and not np.isfinite(numbers).all():
            if not observation.inf and np.isinf(numbers).any():
                observation.inf = self._clock
            if not observation.nan and np.isnan(numbers).any():
                observation.nan = self._clock
        return value

    def _made(self, site: int, value: Any) -> Any:
        """Record, for a trace, that a variable was assigned `value`, and return `value`.

        `site` is a number that identifies the assignment in the code. Only its first and latest
        values are kept.
        """
        if self._work_limit is not None:
            self._seen(site, value)
            is_studied = self._observations[site].count <= _MOST_STUDIED
            kept = _safely(_snapshot, value, value) if is_studied else value
            self._values.setdefault(site, [])[1:] = [kept]
        return value

    def _work(self, amount: int) -> None:
        self.work += amount
        if self._work_limit and self.work > self._work_limit.work:
            raise Overrun

    def _loop(self, site: int) -> None:
        self._turns[site] = 0

    def _turn(self, site: int) -> None:
        self._turns[site] += 1
        if self._work_limit and self._turns[site] > self._work_limit.turns:
            self._endless = site
            raise Overrun


@lru_cache(64)
def _loaded(marshalled: bytes) -> CodeType:
    code: CodeType = marshal.loads(marshalled)
    return code


def _shape(value: Any) -> tuple[int, ...] | None:
    if isinstance(value, np.ndarray):
        return value.shape if value.dtype.kind in "fiub" else None
    return () if isinstance(value, int | float | np.number | np.bool_) else None


def _is_empty(value: Any) -> bool:
    """Say whether a value is zero or has no items, without running any of a student's methods."""
    if type(value) in (int, float, list, tuple, str, dict, set) or isinstance(value, np.number):
        return not value
    return (type(value) is np.ndarray or tables.is_table(value)) and value.shape[:1] == (0,)


def _snapshot(value: Any) -> Any:
    """Return a copy of a mutable value, or a description if it is large or is a tensor.

    Any other value is returned unchanged.
    """
    if tensors.framework_of(value):
        return _Text(tensor_watch.at_a_glance(value))
    if isinstance(value, np.ndarray | list | dict | set) or tables.is_table(value):
        size = getattr(value, "size", None) or len(value)
        return copy.copy(value) if size <= _MOST_COPIED else _Text(_in_brief(value))
    return value


class _Text(str):
    """A description of a value that was not copied, to be shown without quotes."""


def _in_brief(value: Any) -> str:
    if isinstance(value, _Text):
        return str(value)
    return tensor_watch.layer_in_words(value) or show.at_a_glance(value)


def _keys(value: Any) -> list[str]:
    keys = value.keys() if isinstance(value, dict) or tables.is_table(value) else ()
    return [key[:80] for key in keys if type(key) is str][:_MOST_KEYS]


def _safely(function: Callable[[Any], Any], value: Any, otherwise: Any) -> Any:
    """Return `function(value)`, or `otherwise` if a student's object makes that raise."""
    try:
        return function(value)
    except Exception:
        return otherwise
